"""The streaming path, for a few rows of A and a large row-major B.

Each number of B is used so seldom that reading it is the whole cost. So B is read once, in
the order in which it lies in memory, while the sums for all of C's rows wait in L2.
"""

from typing import NamedTuple

from gemmlab.arrays import Array, FloatType
from gemmlab.cpu.context import Packer, packer_for, routine
from gemmlab.cpu.epilogue import Epilogue, finish, for_pass, from_column
from gemmlab.cpu.microkernel import LINE_BYTES
from gemmlab.cpu.packing import pack
from gemmlab.cpu.paths.direct_kernel import tile_for
from gemmlab.cpu.plan import Plan, even, in_rounds
from gemmlab.cpu.workspace import Buffers, layout_of
from gemmlab.hardware.machine import Machine
from gemmlab.integers import round_down, round_up
from gemmlab.jit.compiled import compiled, inlined
from gemmlab.jit.intrinsics import address, call, itemsize
from gemmlab.jit.values import Int, Pointer
from gemmlab.jit.vector import VectorCode
from gemmlab.models.blocks import Sizes

# Rows of B that are read side by side. They may all fall in one set of L1, and each takes
# one of the few streams that the hardware's prefetcher can follow.
STREAMS = 6
LINES_AHEAD = 4
KC = 4096  # C is finished this often, so that a long product can be interrupted


class Streaming(NamedTuple):
    sizes: Sizes
    kernel: int
    pack_b: Packer


def streaming_kernel(v: VectorCode, m: int, mr: int, nr: int) -> None:
    """sums += a @ b, for `depth` rows of B. `sums` is m × nr tiles, one after another."""
    n, depth, a, b, ldb, sums = v.arguments(
        n=Int, depth=Int, a=Pointer, b=Pointer, ldb=Int, sums=Pointer
    )
    columns, line = range(0, nr, v.lanes), LINE_BYTES // v.itemsize

    for jr in v.loop(n, step=nr):
        for ir in range(0, m, mr):  # only the first turn waits for B: then it is in L1
            rows = range(ir, min(ir + mr, m))
            place = sums + jr * m
            tile = v.zeros((i, j) for i in rows for j in columns)
            for i, j in tile:
                tile[i, j] = v.load(place + (i * nr + j))
            for p in v.loop(depth):
                b_row = b + p * ldb + jr
                if ir == 0:
                    for j in range(0, nr, line):
                        v.prefetch(b_row + (j + LINES_AHEAD * line))
                b_values = {j: v.load(b_row + j) for j in columns}
                for i in rows:
                    a_value = v.broadcast(a + p * m + i)
                    for j in columns:
                        tile[i, j] = v.fma(a_value, b_values[j], tile[i, j])
                    v.keep_order(*(tile[i, j] for j in columns))
            for i, j in tile:
                v.store(place + (i * nr + j), tile[i, j])


@compiled
def streaming_loops(
    a: Array, b: Array, c: Array,
    epilogue: Epilogue, context: Streaming, buffers: Buffers,
) -> None:  # fmt: skip
    (m, k), n = a.shape, b.shape[1]
    (_, nr, _, kc, nc), _, _ = context

    for jc in range(0, n, nc):
        tiles = -(-min(nc, n - jc) // nr)
        sums = buffers.b[: tiles * m * nr].reshape(tiles, m, nr)  # these stay in L2
        for pc in range(0, k, kc):
            sums[:] = 0
            for p in range(pc, min(pc + kc, k), STREAMS):
                rows = b[p : min(p + STREAMS, pc + kc), jc : jc + nc]
                _add_product(a[:, p : p + len(rows)], rows, sums, context, buffers)

            this_pass = for_pass(epilogue, first=pc == 0, last=pc + kc >= k)
            for t in range(tiles):
                j = jc + t * nr
                finish(sums[t], c[:, j : j + nr], from_column(this_pass, j))


@inlined
def _add_product(
    a: Array, b: Array, sums: Array, context: Streaming, buffers: Buffers
) -> None:
    """The few numbers of A are packed, and so is a last, ragged tile of B."""
    (m, depth), nr, kernel = a.shape, context.sizes.nr, context.kernel
    for p in range(depth):
        for i in range(m):
            buffers.a[p * m + i] = a[i, p]
    whole, ldb = b.shape[1] // nr, b.strides[0] // itemsize(b)
    left = depth, address(buffers.a)
    call(kernel, (whole * nr, *left, address(b), ldb, address(sums)))
    if whole < len(sums):
        edge = pack(b[:, whole * nr :].T, context.pack_b, buffers.a[depth * m :])
        call(kernel, (nr, *left, address(edge), nr, address(sums[whole])))


def plan_streaming(
    m: int, n: int, k: int, dtype: FloatType, threads: int, machine: Machine
) -> Plan:
    lanes = machine.isa.lanes(dtype.itemsize)
    mr, nr = tile_for(m, n, machine.isa, lanes)
    room = machine.caches[1].size_bytes // dtype.itemsize // 2
    columns = round_up(-(-n // threads), nr)
    sizes = Sizes(mr, nr, m, min(k, KC), even(columns, round_down(room // m, nr), nr))
    kernel = routine(streaming_kernel, dtype, lanes, m, mr, nr)
    context = Streaming(sizes, kernel, packer_for(nr, dtype, lanes))
    layout = layout_of(STREAMS * (m + nr), m * sizes.nc, sizes)
    return in_rounds(context, layout, (m, n), (m, columns), threads, lanes)
