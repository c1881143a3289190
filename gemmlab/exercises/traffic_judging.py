"""Judge a reader's loops by the bytes that they fetch into a small simulated cache."""

from collections.abc import Mapping, Sequence

from gemmlab.exercises.exercise import Attempt, Mistake
from gemmlab.hardware.caches import KIB, Cache
from gemmlab.measure.guard import doing
from gemmlab.models.simulator import Simulator

CACHE = Cache("L1", 32 * KIB, ways=8)


def fetched_bytes(
    loops: Attempt, arguments: Sequence[object], names: Sequence[str]
) -> int:
    """Write-backs are left out."""
    doing("while it was being simulated")
    return sum(misses(loops, arguments, names, CACHE).values()) * CACHE.line_bytes


def misses(
    loops: Attempt, arguments: Sequence[object], names: Sequence[str], cache: Cache
) -> Mapping[str, int]:
    """For each array among the arguments, under its name in `names`."""
    simulator = Simulator([cache])
    try:
        # From the source, so that it is compiled with no way to allocate an unseen copy.
        simulator.trace(getattr(loops, "py_func", loops), arguments, names)
    except TypeError as error:
        raise Mistake(
            "The result is right, but the simulator cannot follow its accesses.",
            "Read and write one element at a time, and create no arrays. You may "
            "index a slice, but not do arithmetic on a whole one.",
        ) from error
    return simulator.counts().misses[cache.name]
