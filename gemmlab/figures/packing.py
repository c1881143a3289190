"""Charts for Packing: what the copies cost, what they gain, and where they do not pay."""

import plotly.graph_objects as go

from gemmlab.book.markup import measured, table
from gemmlab.book.views import View
from gemmlab.colours import CYAN, OPERAND, OURS, PEER
from gemmlab.experiments.packing import Account, Point, Shape
from gemmlab.figures.charts import WHISKERS, bars, curve
from gemmlab.measure.timer import Spread

_COLOURS = {"neither": PEER, "A": OPERAND["A"], "B": OPERAND["B"], "both": OURS}
_SYMBOLS = {"neither": "x", "A": "triangle-up", "B": "square", "both": "circle"}
_HOW = "one core, float32"


def account(found: Account) -> View:
    rows = {f"Pack {x}": (found.gflops[x], colour) for x, colour in _COLOURS.items()}
    rows["gemmlab.gemm"] = found.gflops["gemm"], CYAN
    ledger = [
        [
            x,
            f"{found.cost[x].median:.2f}",
            f"{found.gain[x].median:.1f}",
            _range(found.net[x]),
        ]
        for x in ("A", "B", "both")
    ]
    return [
        bars(rows, "GFLOP/s", rangemode="tozero"),
        table(["Pack", "Cost, ms", "Gain, ms", "Net, ms"], ledger),
        f"Packing both runs at {found.both_against_gemm.median:.2f} of gemm's speed.",
        measured(f"{_HOW}, n = {found.n}. {WHISKERS} So do the brackets."),
    ]


def routines(rates: dict[str, Spread]) -> View:
    rows = {name: (rate, OPERAND[name[0]]) for name, rate in rates.items()}
    how = f"{_HOW}, packing one block's worth of numbers again and again. {WHISKERS}"
    return [bars(rows, "billion numbers a second"), measured(how)]


def shares(found: dict[int, dict[str, Spread]]) -> View:
    figure, ns = go.Figure(), list(found)
    for x in "AB":
        figure.add_trace(
            curve(f"packing {x}", ns, [found[n][x] for n in ns], OPERAND[x])
        )
    middle = ns[len(ns) // 2]
    height = sum(share.median for share in found[middle].values()) / 2
    slope = [round(height * middle / n, 4) for n in ns]
    dashed = {"color": PEER, "dash": "dash"}
    figure.add_scatter(name="slope of 1/n", x=ns, y=slope, mode="lines", line=dashed)
    figure.update_xaxes(title="n", type="log", tickvals=ns)
    ticks = {"tickvals": [0.003, 0.01, 0.03, 0.1, 0.3], "tickformat": ".1~%"}
    figure.update_yaxes(title="share of the product's time", type="log", **ticks)
    how = (
        f"{_HOW}. A square product's copies, timed alone, against the whole. {WHISKERS}"
    )
    return [figure, measured(how)]


def by_leading_dimension(points: list[Point]) -> View:
    figure = _choices(points)
    figure.update_xaxes(title="leading dimension of A and B", type="category")
    figure.update_traces(line_width=1)
    how = "m = {}, n = {}, k = {}".format(*points[0].shape)
    return [figure, measured(f"{_HOW}, {how}, on ordinary pages. {WHISKERS}")]


def by_shape(points: list[Point]) -> View:
    figure = _choices(points)
    figure.update_xaxes(
        title="uses of each sliver", type="log", tickvals=[p.x for p in points]
    )
    ends = points[0], points[-1]
    return [figure, " ".join(map(_verdict, ends)), measured(f"{_HOW}. {WHISKERS}")]


def edges(microseconds: dict[Shape, Spread], nr: int) -> View:
    times = {n: spread for (_, n, _), spread in microseconds.items()}
    whole = [n for n in times if n % nr == 0]
    figure = go.Figure()
    figure.add_scatter(
        name="the next whole sliver",
        x=whole,
        y=[round(times[n].median, 2) for n in whole],
        mode="lines",
        line={"color": PEER, "dash": "dash", "shape": "vh"},
    )
    figure.add_trace(
        curve("gemm", list(times), list(times.values()), OURS).update(mode="markers")
    )
    figure.update_xaxes(title="n", tickvals=whole)
    figure.update_yaxes(title="microseconds", rangemode="tozero")
    m, _, k = next(iter(microseconds))
    return [figure, measured(f"{_HOW}, m = {m}, k = {k}, nr = {nr}. {WHISKERS}")]


def _choices(points: list[Point]) -> go.Figure:
    figure, xs = go.Figure(), [point.x for point in points]
    for x, colour in _COLOURS.items():
        line = curve(x, xs, [point.gflops[x] for point in points], colour)
        figure.add_trace(line.update(marker={"symbol": _SYMBOLS[x], "size": 8}))
    figure.update_yaxes(title="GFLOP/s", rangemode="tozero")
    return figure.update_layout(height=360, legend_title_text="Pack")


def _verdict(point: Point) -> str:
    ratio = point.against_both["neither"].median
    shape = "m = {}, n = {}, k = {}".format(*point.shape)
    return f"At {shape}, packing neither runs at {ratio:.2f} times the speed of both."


def _range(spread: Spread) -> str:
    text = f"{spread.median:+.1f} ({spread.low:+.1f} to {spread.high:+.1f})"
    return text.replace("-", "−")
