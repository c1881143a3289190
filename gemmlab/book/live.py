"""An explorer as ipywidgets, which run the real code whenever a control moves."""

import traceback
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as widgets

from gemmlab.book.controls import Choice, Control, Player, Tree
from gemmlab.book.output import live_bundles
from gemmlab.book.views import Part
from gemmlab.colours import GREY


def live_explorer(
    render: Callable[[dict[str, Any]], list[Part]], controls: Mapping[str, Control]
) -> widgets.VBox:
    inputs = {name: _input(name, control) for name, control in controls.items()}
    output = widgets.Output()

    # Assign to `outputs`, because `with output:` and `interact` swallow exceptions.
    def redraw(_change: object = None) -> None:
        state = {name: controls[name].values[w.index] for name, w in inputs.items()}
        try:
            bundles = live_bundles(render(state))
        except Exception:
            text = traceback.format_exc()
            output.outputs = (
                {"output_type": "stream", "name": "stderr", "text": text},
            )
            raise
        output.outputs = tuple(
            {"output_type": "display_data", "data": data, "metadata": {}}
            for data in bundles
        )

    redraw()
    rows = []
    for name, widget in inputs.items():
        widget.observe(redraw, names="index")
        rows.append(_row(widget, controls[name]))
    return widgets.VBox([*rows, output])


def _input(name: str, control: Control) -> Any:
    shared = {
        "options": control.labels,
        "index": control.start,
        "description": control.label or name,
    }
    if isinstance(control, Choice):
        style = {"description_width": "initial", "button_width": "auto"}
        return widgets.ToggleButtons(**shared, style=style)
    if isinstance(control, Tree):  # its labels may recur, which would confuse a slider
        shared["options"] = range(len(control.values))
    return widgets.SelectionSlider(
        **shared,
        continuous_update=False,
        style={"description_width": "7em"},
        layout={"width": "32em", "max_width": "95%"},
    )


def _row(widget: Any, control: Control) -> Any:
    if isinstance(control, Tree):
        return _as_tree(widget, control)
    return _with_buttons(widget) if isinstance(control, Player) else widget


def _as_tree(slider: Any, tree: Tree) -> widgets.VBox:
    """A button for each node. The slider is not shown, but still holds the choice."""
    buttons = []
    below = {(): widgets.VBox()}
    for index, node in enumerate(tree.values):
        button = widgets.Button(
            description=node[-1], tooltip=", ".join(node), layout={"width": "7em"}
        )
        button.on_click(lambda _, index=index: setattr(slider, "index", index))
        buttons.append(button)
        below[node] = widgets.VBox(layout={"border_left": f"2px solid {GREY}"})
        branch = widgets.HBox(
            [button, below[node]], layout={"align_items": "center", "margin": "2px 0"}
        )
        below[node[:-1]].children += (branch,)

    def mark(_change: object = None) -> None:
        for index, button in enumerate(buttons):
            button.button_style = "primary" if index == slider.index else ""

    mark()
    slider.observe(mark, names="index")
    return below[()]


def _with_buttons(slider: Any) -> widgets.HBox:
    last = len(slider.options) - 1

    def step_button(label: str, by: int) -> widgets.Button:
        button = widgets.Button(description=label, layout={"width": "5em"})
        button.on_click(
            lambda _: setattr(slider, "index", min(max(slider.index + by, 0), last))
        )
        return button

    play = widgets.Play(slider.index, max=last, interval=Player.FRAME_MILLISECONDS)
    widgets.link((slider, "index"), (play, "value"))
    return widgets.HBox([slider, step_button("Back", -1), step_button("Next", 1), play])
