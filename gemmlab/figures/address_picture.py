"""Drawings for Your machine: the units of memory, and where addresses fall in a cache."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from gemmlab.book.markup import caption, measured
from gemmlab.book.views import View
from gemmlab.colours import OURS, PEER, TROUBLE
from gemmlab.experiments.your_machine import Column
from gemmlab.figures.charts import WHISKERS, bars
from gemmlab.figures.drawing import Drawing
from gemmlab.figures.quantities import in_bytes
from gemmlab.hardware.caches import Cache
from gemmlab.hardware.pages import WORD_BYTES
from gemmlab.models.address_bits import Place

_WIDTH = 340
_TAG_BITS = 6  # the lowest few: the rest are zero for the addresses that are drawn
_OVERFLOW_ROWS = 6


def units(line_bytes: int, page_bytes: int) -> View:
    """A page, one of its lines enlarged, and one of that line's words."""
    lines, words = page_bytes // line_bytes, line_bytes // WORD_BYTES
    levels = [
        (lines, f"A page is {lines} lines, {in_bytes(page_bytes)}: the TLB maps these"),
        (words, f"A line is {words} words, {line_bytes} B: caches move these"),
        (WORD_BYTES, f"A word is {WORD_BYTES} bytes: each byte has an address"),
    ]
    drawing = Drawing(_WIDTH, 192, "A page holds lines, a line words, a word bytes.")
    for row, (parts, label) in enumerate(levels):
        top, cell = 18 + 75 * row, (_WIDTH - 2) / parts
        if row < 2:
            left = 1 + cell * (parts * 3 // 8)
            drawing.box(left, top, cell, 20, fill=OURS)
            corners = f"M{left:g} {top + 20}h{cell:g}L{_WIDTH - 1} {top + 57}v18H1v-18z"
            drawing.add("path", d=corners, fill=OURS, opacity=0.16)
        cuts = "".join(
            f"M{1 + i * cell:.1f} {top}v20" for i in range(1, min(parts, 256))
        )
        drawing.add("path", d=cuts, stroke="currentColor", opacity=0.35)
        drawing.box(1, top, _WIDTH - 2, 20, fill="none", stroke="currentColor")
        drawing.text(_WIDTH / 2, top - 5, label, "middle", 12)
    return [drawing.svg(), caption("Drawn", "from the sizes that the system reports.")]


def address(byte: int, where: Place, cache: Cache) -> View:
    drawing = Drawing(_WIDTH, 44 + 6 * cache.ways, f"Set {where.set} of {cache.name}.")
    _sets(drawing, cache, 18, {where.set: cache.ways})
    return [
        _bits({byte: where}, cache),
        drawing.svg(),
        f"Address {byte} is byte {where.offset} of its line. That line may go in any "
        f"way of set {where.set}, and nowhere else, under tag {where.tag}.",
        caption("Modelled", f"from the geometry of {cache.name} ({cache.source})."),
    ]


def column(result: Column) -> View:
    cache, crowds = result.cache, {i: n for i, n in enumerate(result.crowds) if n}
    summary = (
        f"Sets used: {len(crowds)} of {cache.sets}. Lines in the fullest: "
        f"{max(result.crowds)}, for {cache.ways} ways. "
        f"Loads expected to miss {cache.name}: {result.missing_share:.0%}."
    )
    drawing = Drawing(_WIDTH, 44 + 6 * (cache.ways + _OVERFLOW_ROWS), summary)
    _sets(drawing, cache, 18 + 6 * _OVERFLOW_ROWS, crowds)
    rows = {
        "This column": (result.cycles, TROUBLE if result.missing_share else OURS),
        "Loads that all hit": (result.hit_cycles, PEER),
    }
    top = max(5 * result.hit_cycles.median, 1.05 * result.cycles.high)
    return [
        _bits(result.first_places, cache),
        drawing.svg(),
        summary,
        caption(
            "Modelled",
            f"from the geometry of {cache.name} ({cache.source}). The first four "
            f"addresses are shown. Red marks the lines that a set has no room for.",
        ),
        bars(rows, "cycles a load", range=[0, top]),
        measured(f"a chase over the column in a random order. {WHISKERS}"),
    ]


def _bits(places: Mapping[int, Place], cache: Cache) -> Markup:
    """Each address in binary, cut into its three fields."""
    tag_bits = max(_TAG_BITS, *(where.tag.bit_length() for where in places.values()))
    widths: Sequence[int] = (
        tag_bits,
        (cache.sets - 1).bit_length(),
        (cache.line_bytes - 1).bit_length(),
    )
    said = "; ".join(
        f"{byte} has tag {tag}, set {set_index} and offset {offset}"
        for byte, (tag, set_index, offset) in places.items()
    )
    drawing = Drawing(_WIDTH, 22 + 20 * len(places), said)
    drawing.text(50, 13, "address", "end", 12)
    x, cell = 56.0, (_WIDTH - 56 - 3 * 28) / sum(widths)
    for field, (name, width) in enumerate(zip(Place._fields, widths, strict=True)):
        drawing.text(x + cell * width / 2, 13, name, "middle", 12)
        colour = OURS if name == "set" else PEER
        drawing.box(x, 19, cell * width, 20 * len(places), fill=colour, opacity=0.3)
        for row, where in enumerate(places.values()):
            y, digits = 33 + 20 * row, f"{where[field]:0{width}b}"
            each = " ".join(f"{x + cell * (i + 0.5):.1f}" for i in range(width))
            drawing.add("text", digits, x=each, y=y, text_anchor="middle", font_size=12)
            drawing.text(x + cell * width + 2, y, f"={where[field]}", size=10)
        x += cell * width + 28
    for row, byte in enumerate(places):
        drawing.text(50, 33 + 20 * row, str(byte), "end", 12)
    return drawing.svg()


def _sets(drawing: Drawing, cache: Cache, top: int, crowds: Mapping[int, int]) -> None:
    """The cache as a column of ways for each set, filled from the bottom."""
    width, bottom = (_WIDTH - 2) / cache.sets, top + 6 * cache.ways
    held, over = [], []
    for index, crowd in crowds.items():
        left = f"M{1 + index * width:.1f}"
        held.append(f"{left} {bottom}h{width:.2f}v-{6 * min(crowd, cache.ways)}")
        held.append(f"h-{width:.2f}z")
        if extra := min(max(crowd - cache.ways, 0), _OVERFLOW_ROWS):
            over.append(f"{left} {top}h{width:.2f}v-{6 * extra}h-{width:.2f}z")
    drawing.add("path", d="".join(held), fill=OURS)
    drawing.add("path", d="".join(over), fill=TROUBLE)
    every = max(cache.sets // 64, 1)
    cuts = [f"M{1 + i * width:.1f} {top}V{bottom}" for i in range(0, cache.sets, every)]
    cuts += [f"M1 {y}H{_WIDTH - 1}" for y in range(top, bottom, 6)]
    drawing.add("path", d="".join(cuts), stroke="currentColor", opacity=0.2)
    drawing.box(1, top, _WIDTH - 2, bottom - top, fill="none", stroke="currentColor")
    title = f"{cache.name}: {cache.sets} sets across, {cache.ways} ways high"
    drawing.text(1, 12, title, size=12)
    drawing.text(1, bottom + 14, "set 0", size=11)
    drawing.text(_WIDTH - 1, bottom + 14, f"set {cache.sets - 1}", "end", 11)
