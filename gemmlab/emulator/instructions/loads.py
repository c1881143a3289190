"""Loads and stores, and the checks that shared memory is fit to be read."""

from collections.abc import Sequence

import numpy as np

from gemmlab.arrays import Array, FloatType
from gemmlab.emulator.errors import KernelFault
from gemmlab.emulator.instructions.table import ANY, SCOPE, handles
from gemmlab.emulator.ptx import SPACES, Instruction, names
from gemmlab.emulator.regions import IN_FLIGHT, WRITTEN, Access
from gemmlab.emulator.threads import Threads

_STRONG = ("volatile", "relaxed", "acquire", "release")
_MODIFIERS = (
    rf"(\.({'|'.join([*SPACES, *_STRONG])}|weak|nc|c[agsv]|lu|w[bt]|v[24])"
    rf"|\.L[12]::(evict_\w+|no_allocate|\d+B)|{SCOPE})*"
)
_EVERY_BYTE = 0x0101010101010101

Loaded = tuple[Array, Array | None]  # values, and marks where they are undefined


@handles(rf"ldu?{_MODIFIERS}{ANY}")
def load(t: Threads, ins: Instruction) -> None:
    target, source = ins.operands
    dtype, is_strong = ins.types[0], bool(ins.among(_STRONG))
    accesses = t.locate(ins, "read", source, dtype.itemsize * len(names(target)))
    span = t.launch.program.merged.get(ins)
    t.launch.counters.request(t.batch, accesses, "load", span, may_pair=True)
    loaded: Sequence[Loaded]
    if ins in t.launch.trusted:
        (access,) = accesses
        loaded = [(value, None) for value in access.gather(access.region.data, dtype)]
    else:
        loaded = fetch(
            t, accesses, dtype, "poll" if _signals(ins, accesses) else "read"
        )
    for name, (value, marks) in zip(names(target), loaded, strict=True):
        t.inherited = marks
        t.write(name, value)
    if is_strong:
        t.polled(ins, accesses[0].address, loaded[0][0])
        t.memory.clock.stamp_blocks(t.memory.clock.polls, t.active)


@handles(rf"st{_MODIFIERS}{ANY}")
def store(t: Threads, ins: Instruction) -> None:
    target, source = ins.operands
    values = [t.use(ins, name, ins.types[0]) for name in names(source)]
    accesses = t.locate(ins, "write", target, ins.types[0].itemsize * len(values))
    span = t.launch.program.merged.get(ins)
    t.launch.counters.request(t.batch, accesses, "store", span)
    if "release" in ins.modifiers:
        t.memory.clock.stamp_blocks(t.memory.clock.fences, t.active)
    put(t, accesses, values, "atomic" if _signals(ins, accesses) else "write")


def put(
    t: Threads, accesses: Sequence[Access], values: Sequence[Array], kind: str = "write"
) -> None:
    """Write the threads' elements, to whichever array each points into."""
    for access in accesses:
        refuse_if_in_flight(t, access, "writes")
        t.memory.store(access, values, kind)
        set_state(access, WRITTEN)


def fetch(
    t: Threads, accesses: Sequence[Access], dtype: FloatType, kind: str = "read"
) -> list[Loaded]:
    """Each element that the threads read, from whichever array each points into."""
    result: list[Loaded] = []
    for access in accesses:
        marks = unwritten(t, access, dtype)
        part = list(zip(t.memory.load(access, dtype, kind), marks, strict=True))
        if result:
            part = [
                _either(access.active, *pair) for pair in zip(part, result, strict=True)
            ]
        result = part
    return result


def unwritten(t: Threads, access: Access, dtype: FloatType) -> list[Array | None]:
    """For each element of an access, marks for the threads that find it unwritten."""
    region, count = access.region, access.width // dtype.itemsize
    marks: list[Array | None] = [None] * count
    if region.states is None or region.is_complete:
        return marks
    offset = access.address - region.start
    what = f"reads byte {{}} of {region.name}, which no thread has written"
    kind = "unwritten shared memory"
    for i, state in enumerate(
        access.gather(region.states, np.dtype(f"u{dtype.itemsize}"))
    ):
        if state.any() and (bad := access.active & (state != WRITTEN)).any():
            refuse_if_in_flight(t, access, "reads")
            at = offset + i * dtype.itemsize
            marks[i] = t.origins.mark(kind, access.line, what, at, bad)
    return marks


def set_state(access: Access, state: int) -> None:
    if (states := access.region.states) is not None:
        size = min(access.width, 8)
        word = np.array([[state * _EVERY_BYTE]], np.uint64).astype(f"u{size}")
        access.scatter(states, [word] * (access.width // size))
        access.region.is_complete = not states.any()


def refuse_if_in_flight(t: Threads, access: Access, verb: str) -> None:
    if not t.copies or (states := access.region.states) is None:
        return
    for state in access.gather(states, np.dtype(f"u{min(access.width, 8)}")):
        in_flight = state.astype(np.uint64) & IN_FLIGHT * _EVERY_BYTE != 0
        if (early := access.active & in_flight).any():
            raise _missing_wait(t, access, early, verb)


def _missing_wait(t: Threads, access: Access, early: Array, verb: str) -> KernelFault:
    batch = t.batch
    position = batch.pick(access.position, early)[0]
    for target in (copy.target for copy in t.copies):
        there = (target.position < position + access.width) & target.active
        there &= position < target.position + target.width
        if target.region is access.region and there.any():
            break
    thread, copier = (
        batch.geometry.thread(batch.pick(batch.numbers, mask)[0])
        for mask in (early, there)
    )
    detail = (
        f"{thread} {verb} {access.first_place(early)}, but {copier} has not waited for "
        f"the cp.async on line {target.line} that fills it"
    )
    return KernelFault("missing wait", access.line, detail, [thread, copier])


def _signals(ins: Instruction, accesses: Sequence[Access]) -> bool:
    """Whether it is meant to communicate without a barrier.

    `volatile` shared memory is not excused: a warp's lanes need not run in step.
    """
    strength = ins.among(_STRONG)
    in_shared = accesses[0].region.space == "shared"
    return bool(strength) and not (strength == "volatile" and in_shared)


def _either(mask: Array, new: Loaded, old: Loaded) -> Loaded:
    marks = [0 if one is None else one for one in (new[1], old[1])]
    return np.where(mask, new[0], old[0]), np.where(mask, *marks)
