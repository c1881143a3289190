"""The direct path: a block of B stays in L2, and A is never packed.

It is the five loops' mirror image, GEPB for GEBP, and so writes C along its rows.
"""

from typing import NamedTuple

from gemmlab.arrays import Array, FloatType
from gemmlab.cpu.context import Packer, packer_for
from gemmlab.cpu.epilogue import Epilogue, for_pass, from_column
from gemmlab.cpu.packing import pack
from gemmlab.cpu.paths.direct_kernel import Kernels, kernels_for, tile_for, update
from gemmlab.cpu.paths.lookahead import Queue, lookahead, next_share
from gemmlab.cpu.plan import Plan, even, in_rounds, split_c
from gemmlab.cpu.workspace import Buffers, layout_of
from gemmlab.hardware.machine import Machine
from gemmlab.integers import round_down, round_up
from gemmlab.jit.compiled import compiled, inlined
from gemmlab.models.blocks import Sizes

THIN = 128  # a side that is too short to repay packing
SHORT_KC, LONG_KC = 96, 384


class Direct(NamedTuple):
    sizes: Sizes
    kernels: Kernels
    pack_b: Packer
    b_in_place: int  # 0 or 1


@compiled
def direct_loops(
    a: Array, b: Array, c: Array, epilogue: Epilogue, context: Direct, buffers: Buffers
) -> None:
    (m, k), n = a.shape, b.shape[1]
    (mr, nr, _, kc, nc), kernels, pack_b, b_in_place = context

    for jc in range(0, n, nc):
        for pc in range(0, k, kc):  # this block of B stays in L2
            block = b[pc : pc + kc, jc : jc + nc]
            packed = pack(block.T[: 0 if b_in_place else nc], pack_b, buffers.b)
            this_pass = for_pass(epilogue, first=pc == 0, last=pc + kc >= k)
            queue = _next_blocks(a, b, pc, jc, kc, nc)

            for ir in range(0, m, mr):  # this sliver of A is read where it lies
                a_sliver = a[ir : ir + mr, pc : pc + kc]
                if m > THIN:  # the next block is a long way off
                    queue = lookahead(a[ir + mr : ir + 2 * mr, pc : pc + kc], a[:0])

                for jr in range(0, block.shape[1], nr):  # along a row of tiles
                    b_sliver = (
                        block[:, jr : jr + nr] if b_in_place else packed[jr // nr]
                    )
                    tile = c[ir : ir + mr, jc + jr : jc + jr + nr]
                    finish = from_column(this_pass, jc + jr)
                    ahead, queue = next_share(queue, kc)
                    update(kernels, (mr, nr), a_sliver, b_sliver, tile, finish, ahead)


@inlined
def _next_blocks(a: Array, b: Array, pc: int, jc: int, kc: int, nc: int) -> Queue:
    """The parts of B and of A that the loops will take after those at pc and jc."""
    p, j = (pc + kc, jc) if pc + kc < len(b) else (0, jc + nc)
    rows = len(a) if j < b.shape[1] else 0
    return lookahead(b[p : p + kc, j : j + nc], a[:rows, p : p + kc])


def plan_direct(
    m: int, n: int, k: int, dtype: FloatType, threads: int, machine: Machine,
    a_by_rows: bool, b_by_rows: bool, b_in_l1: bool,
) -> Plan:  # fmt: skip
    lanes = machine.isa.lanes(dtype.itemsize)
    mr, nr = tile_for(m, n, machine.isa, lanes)
    l2 = machine.caches[1].size_bytes // dtype.itemsize
    # With few rows a block is soon finished, and the next ones must fit beside it.
    room = l2 // 4 if m <= THIN else l2 * 3 // 4
    least_kc = SHORT_KC if m <= THIN and b_by_rows else LONG_KC
    width = round_up(n, nr) + (m if m <= THIN else 0)
    kc = even(k, max(least_kc, room // width), 1)
    rows, columns = split_c(m, n, mr, nr, threads)
    sizes = Sizes(mr, nr, mr, kc, even(columns, round_down(room // kc, nr), nr))
    kernels = kernels_for(m, n, mr, nr, a_by_rows, dtype, lanes)
    in_place = b_in_l1 and n % lanes == 0  # a ragged vector would be read past its end
    context = Direct(sizes, kernels, packer_for(nr, dtype, lanes), int(in_place))
    layout = layout_of(0, kc * sizes.nc, sizes)
    return in_rounds(context, layout, (m, n), (rows, columns), threads, lanes)
