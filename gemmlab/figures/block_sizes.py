"""Figures for Choosing block sizes: the model worked out, and its corrections timed."""

from markupsafe import Markup

from gemmlab.book.markup import caption, measured, table
from gemmlab.book.views import View
from gemmlab.colours import OURS, PEER
from gemmlab.experiments.block_sizes import Filling, Worked
from gemmlab.experiments.block_sweep import STAGES_N, Point, Stage, Sweep
from gemmlab.figures.charts import WHISKERS, bars
from gemmlab.figures.drawing import Drawing
from gemmlab.figures.quantities import in_bytes
from gemmlab.figures.ways_picture import registers, ways
from gemmlab.measure.timer import Spread
from gemmlab.models.blocks import Sizes

_ORDER = ["mr", "nr", "kc", "mc", "nc"]  # as the model derives them
_SANDY_BRIDGE = "for Sandy Bridge, in float64, with an 8×4 tile."


def l1_ways(filling: Filling, lost: float) -> View:
    return [
        ways(filling),
        f"For each new tile, {lost:.0%} of B's sliver has to be fetched again.",
        caption("Modelled", f"{_SANDY_BRIDGE} The misses are simulated."),
    ]


def both_caches(fillings: list[Filling]) -> View:
    return [*map(ways, fillings), caption("Modelled", _SANDY_BRIDGE)]


def worked(result: Worked) -> View:
    machine, rows = result.machine, {"The model": result.model}
    cached = "/".join(dict.fromkeys(cache.source for cache in machine.caches))
    detail = Markup("for {}. Caches: {}. FMA latency and pipes: {}.").format(
        machine.name, cached, machine.fma.source
    )
    if result.preset:
        rows["BLIS"] = result.preset.blis_sizes(result.itemsize)
        link = Markup(' BLIS\'s sizes are cited from <a href="{}">config/{}</a>.')
        detail += link.format(result.preset.blis_url, result.preset.blis_config)
    rows["gemm"] = result.default
    return [
        registers(result.tile_registers, machine.isa.registers),
        *(ways(filling, room_to_overflow=False) for filling in result.fillings),
        _arithmetic(result),
        table(
            ["", *_ORDER], ([name, *_ordered(sizes)] for name, sizes in rows.items())
        ),
        caption("Modelled", detail),
    ]


def stages(results: list[Stage]) -> View:
    names = [
        "The model",
        *(f"{i}. {s.name.replace('_', ' ')}" for i, s in enumerate(results[1:], 1)),
    ]
    speeds = {
        name: (stage.gflops, OURS if stage is results[-1] else PEER)
        for name, stage in zip(names, results, strict=True)
    }
    rows, before = [], _ordered(results[0].sizes)
    for number, stage in enumerate(results):
        now = _ordered(stage.sizes)
        cells = (
            new if new == old else Markup("<b>{}</b>").format(new)
            for new, old in zip(now, before, strict=True)
        )
        rows.append([f"after {number}" if number else "model", *cells])
        before = now
    detail = f"one core, n = {STAGES_N}. {WHISKERS} Sizes in bold have just changed."
    return [table(["", *_ORDER], rows), bars(speeds, "GFLOP/s"), measured(detail)]


def passes(cuts: dict[str, list[int]]) -> View:
    description = " ".join(f"{name}: {lengths}." for name, lengths in cuts.items())
    drawing = Drawing(340, 50 * len(cuts), description)
    for row, (name, lengths) in enumerate(cuts.items()):
        x, y, scale = 1.0, 50 * row + 20, 338 / sum(lengths)
        drawing.text(1, y - 6, f"{name}: {' + '.join(map(str, lengths))}")
        for length in lengths:
            drawing.box(
                x, y, length * scale, 22,
                fill=OURS, fill_opacity=0.4, stroke="currentColor",
            )  # fmt: skip
            x += length * scale
    return [
        drawing.svg(),
        caption("Counted", "by the code above. Each box is one pass over C."),
    ]


def rematch(sweep: Sweep, ratios: dict[Point, Spread]) -> View:
    rows = [
        [
            f"mc={mc} kc={kc}",
            f"{1 / sweep.speeds[mc, kc].median:.2f}",
            f"{ratio.median:.2f} ({ratio.low:.2f} to {ratio.high:.2f})",
        ]
        for (mc, kc), ratio in ratios.items()
    ]
    detail = (
        "the default's speed, with the rival's as 1. The ratio is taken round by round; "
        "brackets hold the middle half of the rounds."
    )
    return [table(["Rival", "In the sweep", "Timed afresh"], rows), measured(detail)]


def _arithmetic(result: Worked) -> Markup:
    (mr, nr, mc, kc, _), fma = result.model, result.machine.fma
    (l1, l2, _), size = result.machine.caches, result.itemsize

    def room(count: int, way_bytes: int) -> str:
        return f"{count} × {in_bytes(way_bytes)}" if count > 0 else "half the cache"

    lines = [
        f"{result.lanes} lanes × {fma.latency} cycles × {fma.pipes} a cycle "
        f"= {result.lanes * fma.in_flight} sums: a tile of {mr}×{nr}.",
        f"In L1, {room(result.a_ways_of_l1, l1.way_bytes)} for a sliver: kc = {kc}.",
        f"In L2, {room(result.a_ways_of_l2, l2.way_bytes)} for rows of "
        f"{kc} × {size} bytes, in whole slivers: mc = {mc}.",
    ]
    return Markup('<p class="gl-text">{}</p>').format(Markup("<br>").join(lines))


def _ordered(sizes: Sizes) -> list[int]:
    return [getattr(sizes, name) for name in _ORDER]
