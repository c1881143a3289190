"""How every GPU chapter shows a speed, and says where it came from."""

from collections.abc import Mapping

import plotly.graph_objects as go
from markupsafe import Markup

from gemmlab.bench.recording import Result
from gemmlab.book.markup import caption
from gemmlab.colours import OURS, PEER
from gemmlab.experiments.gpu_speeds import Card
from gemmlab.figures.charts import bars
from gemmlab.measure.timer import Spread

NOT_MEASURED = "not measured"


def against_cublas(results: Mapping[str, Result | None], side: int) -> list[go.Figure]:
    """A chart of the kernels that were measured, or none if none was."""
    timed = {name: result for name, result in results.items() if result}
    if not timed:
        return []
    rows = {
        f"{name} ({result.ratio.median:.0%} of cuBLAS)": (
            result.rate(2e-3 * side**3),
            OURS,
        )
        for name, result in timed.items()
    }
    rows["cuBLAS"] = Spread.of([one.peer_tflops for one in timed.values()]), PEER
    return [bars(rows, "TFLOP/s")]


def in_tflops(result: Result | None) -> str:
    if result is None:
        return NOT_MEASURED
    return f"{result.tflops:.1f} TFLOP/s, {result.ratio.median:.0%} of cuBLAS"


def origin(card: Card, detail: str, any_timed: bool = True) -> Markup:
    recording, live = card
    where = f"on {'this machine’s' if live else 'an'} {recording.device.name}"
    if not any_timed:
        why = "it cannot run this" if live else "the recording does not hold this"
        return caption("Not measured", f"{where}: {why}.")
    when = f", on {recording.date}" if recording.date else ""
    return caption("Measured" if live else "Recorded", f"{where}{when}: {detail}.")
