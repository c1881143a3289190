"""A view is what a figure function returns. Here it becomes plain data for a browser."""

import json
from collections.abc import Sequence
from typing import Any, TypeAlias

import plotly.graph_objects as go
from markupsafe import Markup

from gemmlab.colours import GREY

# A plain string is a paragraph of text, whatever it holds. Only Markup is HTML.
View: TypeAlias = go.Figure | Markup | str | Sequence["View"]
Part = dict[str, Any]  # {"html": text} or {"plot": a plotly specification}

# Transparent and mid-grey, so it suits light and dark pages. It also replaces plotly's
# own template, which is large and would be repeated in every state.
_AXIS = {
    "gridcolor": "rgba(128,128,128,0.25)",
    "zeroline": False,
    "automargin": True,
    "fixedrange": True,  # a finger on a plot should scroll the page
    "title": {"standoff": 8},
}
_TEMPLATE = {
    "layout": {
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"color": GREY, "size": 13, "family": "system-ui, sans-serif"},
        "margin": {"l": 10, "r": 15, "t": 15, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def parts_of(view: View) -> list[Part]:
    if isinstance(view, go.Figure):
        return [{"plot": _specification(view)}]
    if isinstance(view, Markup):
        return [{"html": str(view)}]
    if isinstance(view, str):
        return parts_of(Markup('<p class="gl-text">{}</p>').format(view))
    if isinstance(view, list | tuple):
        return [part for item in view for part in parts_of(item)]
    raise TypeError(
        "a view is a plotly Figure, Markup, text or a list of those, "
        f"not {type(view).__name__}"
    )


def _specification(figure: go.Figure) -> dict[str, Any]:
    specification: dict[str, Any] = json.loads(figure.to_json())
    specification["layout"]["template"] = _TEMPLATE
    specification["layout"].setdefault("height", 320)
    specification["config"] = {"responsive": True, "displayModeBar": False}
    return specification
