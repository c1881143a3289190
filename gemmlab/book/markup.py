"""Tables, listings and captions. Whatever text they are given stays text."""

import inspect
import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

from gemmlab.gpu import kernel_source
from gemmlab.hardware.machine import this_machine

# Notes to the formatter and the type checker mean nothing to a reader.
_PRAGMA = re.compile(r"  # (fmt: skip|type: ignore\S*)$", re.MULTILINE)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Markup:
    def row(tag: str, cells: Sequence[object]) -> Markup:
        cell = Markup("<{0}>{1}</{0}>")
        return Markup("<tr>{}</tr>").format(joined(cell.format(tag, c) for c in cells))

    return Markup(
        '<div class="gl-table" tabindex="0"><table><thead>{}</thead><tbody>{}</tbody>'
        "</table></div>"
    ).format(row("th", header), joined(row("td", cells) for cells in rows))


def listing(code: str, language: str = "python", marked: Iterable[int] = ()) -> Markup:
    """Highlighted code, with the `marked` lines, counted from 1, picked out."""
    # The book and JupyterLab both style Pygments' classes, in light and in dark.
    formatter = HtmlFormatter(hl_lines=list(marked))
    html = Markup(highlight(code, get_lexer_by_name(language), formatter))
    return Markup('<div class="gl-listing">{}</div>').format(html)


def source_listing(*definitions: Any) -> Markup:
    """The source of functions, classes or modules, under the names of their files."""
    plain = (inspect.unwrap(getattr(one, "py_func", one)) for one in definitions)
    return joined(
        Markup('<div class="gl-file">{}</div>').format(name)
        + listing("\n\n".join(map(_source_of, neighbours)))
        for name, neighbours in groupby(plain, _file_of)
    )


def kernel_listing(name: str) -> Markup:
    """One of our CUDA kernels, under the name of its file."""
    heading = Markup('<div class="gl-file">gemmlab/gpu/kernels/{}.cu</div>').format(
        name
    )
    return heading + listing(kernel_source(name), "cuda")


def side_by_side(*panels: Markup) -> Markup:
    """Panels in a row, which wraps on a narrow screen."""
    cells = joined(Markup("<div>{}</div>").format(panel) for panel in panels)
    return Markup('<div class="gl-row">{}</div>').format(cells)


def caption(origin: str, detail: str) -> Markup:
    """Say where a figure came from: "Modelled", "Simulated", "Traced", "Cited"."""
    return Markup('<p class="gl-caption"><b>{}</b> {}</p>').format(origin, detail)


def measured(detail: str) -> Markup:
    return caption("Measured", f"on {this_machine().name}: {detail}")


def joined(pieces: Iterable[object]) -> Markup:
    return Markup("").join(pieces)  # type: ignore[arg-type]


def _file_of(definition: Any) -> str:
    module: str = getattr(definition, "__module__", definition.__name__)
    return module.replace(".", "/") + ".py" if module.startswith("gemmlab.") else module


def _source_of(definition: Any) -> str:
    return _PRAGMA.sub("", textwrap.dedent(inspect.getsource(definition)))
