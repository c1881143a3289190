"""SGEMM from three loops to the library: a band of each timed, and a window simulated."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np

from gemmlab.arrays import FLOAT32, Array
from gemmlab.cpu.context import Packer
from gemmlab.cpu.epilogue import Epilogue
from gemmlab.cpu.five_loops import five_loops
from gemmlab.cpu.gemm import gemm
from gemmlab.cpu.loop_orders import ijp, ipj
from gemmlab.cpu.packing import pack
from gemmlab.cpu.tiled_loops import tiled
from gemmlab.cpu.tracing import in_python
from gemmlab.cpu.workspace import buffers_of, layout_for
from gemmlab.experiments.default_blocks import defaults
from gemmlab.experiments.three_loops.probes import Job, Operands, operands, speeds
from gemmlab.hardware.machine import this_machine
from gemmlab.integers import whole_number
from gemmlab.jit.compiled import entry_point
from gemmlab.measure.products import numpy_matmul
from gemmlab.models.blocks import Blocks
from gemmlab.models.simulator import Simulator
from gemmlab.roofline import Placement, ceilings
from gemmlab.roofline.traffic import Traffic, moved

N, LARGEST_TILE = 2048, 256
ANY_STRIDES: Any = numba.types.Array(numba.float32, 2, "A")

Levels = dict[str, float]  # bytes for each multiply-add


def one_lane(loops: Callable[..., None], *more: Any) -> Callable[..., None]:
    """The same source, compiled for any strides, so that it cannot be vectorised."""
    return entry_point(loops, ANY_STRIDES, ANY_STRIDES, ANY_STRIDES, *more)


def paths(states: list[dict[str, Any]]) -> list[list[Placement]]:
    """The whole path for each state's `tile`. All of them are timed in turn."""
    tiles = [whole_number("tile", state["tile"], LARGEST_TILE) for state in states]
    band, roofs = partial(_whole().band, "i", 0), ceilings(1)
    quarter = band(N // 2).band("p", 0, N // 2)
    jobs = {
        ("ijp", 0): Job(ijp, band(1)),
        ("ipj", 0): Job(one_lane(ipj), band(8)),
        ("packed", 0): Job(partial(gemm, threads=1, blocks=Blocks()), quarter),
        ("NumPy", 0): Job(numpy_matmul, quarter),
    }
    for tile in tiles:
        part = band(tile).band("p", 0, LARGEST_TILE)
        jobs["tiled", tile] = Job(one_lane(tiled, numba.int64), part, (tile,))
        jobs["vectorised", tile] = Job(tiled, part, (tile,))
    gflops = speeds(jobs, 0)

    def placed(name: str, tile: int, traffic: Traffic) -> Placement:
        speed = gflops.get((name, tile)) or gflops[name, 0]
        return Placement(name, 2 * N**3, traffic.scaled(N**3), speed, roofs)

    return [[placed(name, t, x) for name, x in traffics(t).items()] for t in tiles]


def traffics(tile: int) -> dict[str, Traffic]:
    """Bytes for each multiply-add. No window fills L3, so memory's are counted."""
    row = _whole().band("i", 0, tile).band("p", 0, tile)
    first, second = row.band("j", 0, tile), row.band("j", tile, 2 * tile)
    in_tiles = _window(tiled, first, second, tile) | _memory(N / tile)
    packed = _packed_window() | _memory(2 * -(-N // defaults().kc) - 1)
    return {
        "ijp": Traffic(_second_row(ijp) | _memory(N), "simulated"),
        "ipj": Traffic(_second_row(ipj) | _memory(N), "simulated"),
        "tiled": Traffic(in_tiles, "simulated"),
        "vectorised": Traffic(in_tiles, "simulated"),
        "packed": Traffic(packed, "simulated"),
        "NumPy": Traffic(packed, "assumed"),  # we cannot see inside it
    }


@cache
def _whole() -> Operands:
    return operands(N, N, N)


@cache
def _second_row(loops: Any) -> Levels:
    return _window(loops, _whole().band("i", 0, 1), _whole().band("i", 1, 2))


def _memory(trips: float) -> Levels:
    """Three matrices and C's write-back. One makes many trips, unless it stays in L3."""
    matrix_bytes = N * N * FLOAT32.itemsize
    stays = matrix_bytes <= 0.75 * this_machine().caches[2].size_bytes
    return {"memory": (4 if stays else 3 + trips) * matrix_bytes / N**3}


def _window(loops: Any, warm_up: Operands, window: Operands, *more: int) -> Levels:
    simulator = Simulator()
    simulator.run(loops, *warm_up, *more)
    simulator.reset_counts()
    simulator.run(loops, *window, *more)
    # The source has four accesses, but one operand stays put, and a register can hold it.
    return _each(simulator, window.multiply_adds) | {"L1": 3 * FLOAT32.itemsize}


@cache
def _packed_window() -> Levels:
    """The source of the five loops on one panel of B, with `pack` and the kernel
    replaced by what they touch. The second block of A stands for all the later ones."""
    whole, simulator = _whole(), Simulator()
    sizes = defaults().within(N // 2, N, N)
    window = (
        whole.band("i", 0, 2 * sizes.mc).band("p", 0, sizes.kc).band("j", 0, sizes.nc)
    )
    a_block, stages = sizes.mc * window.b.size, []

    def fill_slivers(block: Array, _: Packer, packed: Array) -> None:
        stages.append(_each(simulator, a_block))
        simulator.reset_counts()
        is_a = np.may_share_memory(block, whole.a)
        simulator.touch("A" if is_a else "B", block if is_a else block.T)
        simulator.touch("packed", packed)

    def update_tile(_kernel: int, a: Array, b: Array, c: Array, *_: object) -> None:
        for name, piece in [("A", a), ("B", b), ("C", c), ("C", c)]:
            simulator.touch(name, piece)

    layout = layout_for(sizes)
    buffers = buffers_of(np.zeros(layout.length, FLOAT32), 0, layout, sizes)
    context = sizes, 0, Packer(sizes.mr, 0, 0), Packer(sizes.nr, 0, 0)
    packing = in_python(pack, fill_slivers=fill_slivers)
    loops = in_python(five_loops, pack=packing, update_tile=update_tile)
    loops(*window, Epilogue(1, 0, np.empty(0), 0, 0), context, buffers)
    packing_b, block = stages[1], _each(simulator, a_block)
    return {level: block[level] + packing_b[level] * sizes.mc / N for level in block}


def _each(simulator: Simulator, multiply_adds: int) -> Levels:
    itemsizes = dict.fromkeys(["A", "B", "C", "packed"], FLOAT32.itemsize)
    found = moved(simulator, itemsizes, written=["C", "packed"])
    return {level: found[level] / multiply_adds for level in ("L1", "L2", "L3")}
