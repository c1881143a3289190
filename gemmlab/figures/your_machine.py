"""Figures for Your machine: each curve, what it shows, and what the system reports."""

from collections.abc import Callable, Mapping, Sequence

import plotly.graph_objects as go
from markupsafe import Markup

from gemmlab.book.markup import caption, measured, table
from gemmlab.book.views import View
from gemmlab.colours import OURS, PEER, TROUBLE
from gemmlab.experiments.fma_units import Chains, Lanes
from gemmlab.experiments.your_machine import Sweep
from gemmlab.figures.charts import WHISKERS, bars, curve
from gemmlab.figures.quantities import in_bytes
from gemmlab.hardware.caches import Cache, Caches
from gemmlab.hardware.isa import VectorISA
from gemmlab.hardware.pages import Paging
from gemmlab.measure.staircase import Curve, Step
from gemmlab.measure.timer import Spread

NOT_CLEAR, NOTHING = "not clear", "nothing"
_LOAD = "cycles a load"


def word_sizes(cycles: Mapping[int, Spread], pointer_bytes: int) -> View:
    rows = {f"{size}-byte elements": (taken, OURS) for size, taken in cycles.items()}
    return [
        bars(rows, _LOAD),
        measured(
            f"a ring of 128 elements. The system reports a word of {pointer_bytes} "
            f"bytes. {WHISKERS}"
        ),
    ]


def cache_sizes(sweep: Sweep, caches: Caches) -> View:
    figure = _plot(sweep.curves, "size of the ring", _LOAD, in_bytes, every=8, log=True)
    rows = []
    for level, cache in enumerate(caches):
        _mark(figure, cache.size_bytes, cache.name)
        step = _nth(sweep.steps, level)
        size = _between(step, in_bytes)
        if step:
            size += f", at {step.before:.0f} cycles"
        rows.append([cache.name, size, _reported(cache, in_bytes(cache.size_bytes))])
    note = "Dashed lines are the sizes in the table's last column."
    return [
        figure,
        _beside(rows),
        measured(f"one word of each line. {note} {WHISKERS}"),
    ]


def line_size(sweep: Sweep, l1: Cache) -> View:
    found = in_bytes(sweep.steps[0].first_high) if sweep.steps else NOT_CLEAR
    layout = _reported(l1, in_bytes(l1.line_bytes), layout=True)
    return [
        _plot(sweep.curves, "distance within a pair", _LOAD, in_bytes, every=2),
        _beside([["Line", found, layout]]),
        measured(f"pairs scattered over more lines than L1 holds. {WHISKERS}"),
    ]


def strides(sweep: Sweep) -> View:
    return [
        _plot(sweep.curves, "stride", _LOAD, in_bytes, every=4, log=True),
        measured(f"rings that span more than L2. {WHISKERS}"),
    ]


def ways(sweep: Sweep, l1: Cache) -> View:
    found = sweep.steps[0].last_low if sweep.steps else NOT_CLEAR
    return [
        _plot(sweep.curves, "lines in the ring", _LOAD),
        _beside([["Ways of L1", found, _reported(l1, str(l1.ways), layout=True)]]),
        measured(
            f"addresses {l1.way_bytes} bytes apart, and "
            f"{l1.way_bytes + l1.line_bytes} bytes apart. {WHISKERS}"
        ),
    ]


def page_size(sweep: Sweep, paging: Paging) -> View:
    found = in_bytes(sweep.steps[0].first_high) if sweep.steps else NOT_CLEAR
    return [
        _plot(sweep.curves, "distance within a pair", _LOAD, in_bytes, every=4),
        _beside([["Page", found, in_bytes(paging.page_bytes)]]),
        measured(f"pairs that all fit in L1, in many pages. {WHISKERS}"),
    ]


def tlb(sweep: Sweep, paging: Paging) -> View:
    entries = paging.tlb_entries
    reports = [NOTHING, f"{entries}, for code and data" if entries else NOTHING]
    rows = []
    for level, name in enumerate(["First TLB", "Second TLB"]):
        step = _nth(sweep.steps, level)
        reach = _between(step, lambda pages: in_bytes(pages * paging.page_bytes))
        rows.append([f"{name}, pages", _between(step, str), reports[level]])
        rows.append([f"{name}, reach", reach, ""])
    huge = "" if paging.huge_page_bytes else " This system offers no huge pages."
    return [
        _plot(sweep.curves, "lines in the ring", _LOAD, str, every=4, log=True),
        _beside(rows),
        measured(
            f"the table uses the gap between the first two curves.{huge} {WHISKERS}"
        ),
    ]


def chains(result: Chains) -> View:
    figure = _plot({"FMAs": result.fmas_a_cycle}, "independent chains", "FMAs a cycle")
    throughput, peak = result.throughput, result.peak_gflops
    rows = [
        ["FMA latency", f"{result.latency:.1f} cycles"],
        ["Throughput", f"{throughput:.1f} a cycle" if throughput else NOT_CLEAR],
        ["Peak in float32", f"{peak:.0f} GFLOP/s" if peak else NOT_CLEAR],
    ]
    return [
        figure,
        _beside([[*row, NOTHING] for row in rows]),
        measured(f"{result.lanes} lanes, at {result.ghz:.2f} GHz. {WHISKERS}"),
    ]


def lanes(result: Lanes, isa: VectorISA) -> View:
    rows = {
        f"{n} × float32": (flops, OURS) for n, flops in result.flops_a_cycle.items()
    }
    found = result.widest_useful or NOT_CLEAR
    return [
        bars(rows, "flops a cycle"),
        _beside([["Lanes of float32", found, f"{isa.lanes(4)} ({isa.name})"]]),
        measured(f"enough chains to hide the latency. {WHISKERS}"),
    ]


def reported(caches: Caches) -> View:
    rows = [
        [
            c.name,
            in_bytes(c.size_bytes),
            in_bytes(c.line_bytes),
            c.sets,
            c.ways,
            c.source,
        ]
        for c in caches
    ]
    return [
        table(["Cache", "Size", "Line", "Sets", "Ways", "Source"], rows),
        caption("Read", "from the operating system, unless marked as assumed."),
    ]


def _plot(
    curves: Mapping[str, Curve], x_title: str, y_title: str,
    label: Callable[[int], str] | None = None, every: int = 2, log: bool = False,
) -> go.Figure:  # fmt: skip
    """Given `label`, x is logarithmic, with a tick at each factor of `every`."""
    figure = go.Figure(layout={"showlegend": len(curves) > 1})
    colours = [TROUBLE, OURS, PEER] if len(curves) > 1 else [OURS]
    for (name, points), colour in zip(curves.items(), colours, strict=False):
        figure.add_trace(curve(name, list(points), list(points.values()), colour))
    figure.update_xaxes(title=x_title)
    figure.update_yaxes(title=y_title, rangemode="tozero")
    if label:
        xs = list(next(iter(curves.values())))
        ticks = [x for i in range(len(xs)) if (x := xs[0] * every**i) <= xs[-1]]
        figure.update_xaxes(
            type="log", tickvals=ticks, ticktext=list(map(label, ticks))
        )
    if log:
        figure.update_yaxes(type="log", tickvals=[2, 5, 10, 20, 50, 100, 200, 500])
    return figure


def _mark(figure: go.Figure, x: int, name: str) -> None:
    dashed = {"color": PEER, "dash": "dash", "width": 1}
    label = {"text": name, "textposition": "end", "textangle": 0, "xanchor": "right"}
    figure.add_shape(
        type="line", x0=x, x1=x, y0=0, y1=1, yref="paper", line=dashed,
        label=label | {"yanchor": "top"},
    )  # fmt: skip


def _beside(rows: Sequence[Sequence[object]]) -> Markup:
    return table(["What", "Measured", "The system reports"], rows)


def _reported(cache: Cache, value: str, layout: bool = False) -> str:
    assumed = "assumed" in cache.source if layout else cache.source == "assumed"
    return f"{NOTHING} (we assume {value})" if assumed else value


def _nth(steps: Sequence[Step], index: int) -> Step | None:
    return steps[index] if index < len(steps) else None


def _between(step: Step | None, label: Callable[[int], str]) -> str:
    return f"{label(step.last_low)} to {label(step.first_high)}" if step else NOT_CLEAR
