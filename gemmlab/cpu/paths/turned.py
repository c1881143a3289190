"""The turned path: Cᵀ = Bᵀ Aᵀ, for a few rows of A and a large column-major B.

B is then the operand that the direct kernel reads in place, and the small A is packed.
"""

from typing import NamedTuple

from gemmlab.arrays import Array, FloatType
from gemmlab.cpu.context import Packer, packer_for
from gemmlab.cpu.epilogue import Epilogue, finish, for_pass, from_column, sums_only
from gemmlab.cpu.packing import pack
from gemmlab.cpu.paths.direct_kernel import Kernels, kernels_for, tile_for, update
from gemmlab.cpu.paths.lookahead import lookahead, next_share
from gemmlab.cpu.plan import Plan, even, in_rounds
from gemmlab.cpu.workspace import Buffers, layout_of
from gemmlab.hardware.machine import Machine
from gemmlab.integers import round_up
from gemmlab.jit.compiled import compiled
from gemmlab.models.blocks import Sizes


class Turned(NamedTuple):
    sizes: Sizes  # those of Cᵀ: mr of C's columns by nr of its rows
    kernels: Kernels
    pack_a: Packer


@compiled
def turned_loops(
    a: Array, b: Array, c: Array, epilogue: Epilogue, context: Turned, buffers: Buffers
) -> None:
    (m, k), n, plain = a.shape, b.shape[1], sums_only(epilogue)
    (mr, nr, _, kc, _), kernels, pack_a = context

    for pc in range(0, k, kc):  # these columns of A stay in L2
        packed = pack(a[:, pc : pc + kc], pack_a, buffers.b)
        this_pass = for_pass(epilogue, first=pc == 0, last=pc + kc >= k)

        for j in range(0, n, mr):  # these columns of B are read where they lie, once
            sliver = b[pc : pc + kc, j : j + mr].T
            sums = buffers.c[: len(sliver)]
            queue = lookahead(b[pc : pc + kc, j + mr : j + 2 * mr], b[:0])
            for s in range(len(packed)):
                ahead, queue = next_share(queue, kc)
                update(kernels, (mr, nr), sliver, packed[s], sums, plain, ahead)
                tile = c[s * nr : min(m, s * nr + nr), j : j + mr]
                finish(sums.T, tile, from_column(this_pass, j))


def plan_turned(
    m: int, n: int, k: int, dtype: FloatType, threads: int, machine: Machine
) -> Plan:
    lanes = machine.isa.lanes(dtype.itemsize)
    mr, nr = tile_for(n, m, machine.isa, lanes)
    room, width = machine.caches[1].size_bytes // dtype.itemsize, round_up(m, nr)
    sizes = Sizes(mr, nr, mr, even(k, max(room * 3 // 4 // width, 1), 1), width)
    kernels = kernels_for(n, width, mr, nr, True, dtype, lanes)
    context = Turned(sizes, kernels, packer_for(nr, dtype, lanes))
    columns = round_up(-(-n // threads), mr)
    layout = layout_of(0, sizes.kc * width, sizes)
    return in_rounds(context, layout, (m, n), (m, columns), threads, lanes)
