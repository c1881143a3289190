"""Figures for The five loops: measured speed, and the pieces against the caches."""

import plotly.graph_objects as go
from markupsafe import Markup

from gemmlab.book.markup import caption, measured, table
from gemmlab.book.views import View
from gemmlab.colours import OPERAND, OURS, PEER, TROUBLE
from gemmlab.experiments.five_loops.timing import Trial
from gemmlab.figures.charts import WHISKERS, bars, curve, meter
from gemmlab.figures.quantities import in_bytes
from gemmlab.models.residency import Piece


def residency(pieces: list[Piece]) -> View:
    assumed = [piece.home for piece in pieces if piece.home_source == "assumed"]
    note = f" The system gave no size for {' or '.join(assumed)}: it is assumed."
    return [
        table(["Piece", "Size", "Meant for", "Fills"], map(_row, pieces)),
        caption("Counted", "from the block sizes, in float32." + note * bool(assumed)),
    ]


def speed(trial: Trial) -> View:
    mr, nr, mc, kc, nc = trial.sizes
    rows = {
        f"{mr}×{nr} tile, mc={mc} kc={kc} nc={nc}": (trial.gflops, OURS),
        "NumPy": (trial.numpy_gflops, PEER),
    }
    top = max(1.25 * trial.numpy_gflops.median, trial.gflops.high)
    return [
        bars(rows, "GFLOP/s", range=[0, top]),
        f"These sizes run at {trial.ratio.median:.2f} of NumPy's speed.",
        measured(f"one core, float32, n = {trial.n}. {WHISKERS}"),
        residency(trial.pieces),
    ]


def sweep(results: dict[str, list[Trial]]) -> View:
    colours = {"kc": OPERAND["C"], "mc": OPERAND["B"], "nc": OPERAND["A"]}
    figure = go.Figure()
    for name, trials in results.items():
        sizes = [getattr(trial.sizes, name) for trial in trials]
        figure.add_trace(curve(name, sizes, [t.ratio for t in trials], colours[name]))
    figure.add_hline(1, line={"color": PEER, "dash": "dash"})
    figure.update_xaxes(title="block size", type="log", tickvals=[4, 16, 64, 256, 1024])
    figure.update_yaxes(title="speed, with NumPy as 1", rangemode="tozero")
    n = next(iter(results.values()))[0].n
    key = "Each size has the colour of the matrix that suffers when it is small."
    return [figure, measured(f"one core, float32, n = {n}. {key} {WHISKERS}")]


def _row(piece: Piece) -> list[object]:
    colour = TROUBLE if piece.share > 1 else OPERAND[piece.operand]
    share = "under 1%" if piece.share < 0.01 else f"{piece.share:.0%}"
    return [
        "{} of {}, {}×{}".format(piece.name, piece.operand, *piece.shape),
        in_bytes(piece.size_bytes),
        f"{piece.home}, {in_bytes(piece.home_bytes)}",
        Markup("{}{}").format(share, meter(piece.share, colour)),
    ]
