"""Find a processor's ceilings by sweeping the working set and the flops for each byte.

The method is the Empirical Roofline Toolkit's, with two more patterns of access.
"""

import datetime
from collections.abc import Mapping
from typing import NamedTuple

from gemmlab.arrays import FLOAT32, FLOAT64, Array
from gemmlab.hardware.caches import KIB, MIB
from gemmlab.hardware.cores import default_threads, usable_cores
from gemmlab.hardware.machine import this_machine
from gemmlab.integers import whole_number
from gemmlab.measure.timer import Name, Timing, race, wait_until_idle
from gemmlab.roofline import probes
from gemmlab.roofline.probes import PATTERNS, Probe
from gemmlab.roofline.roofs import Ceilings, Sample, fingerprint, on_cores

SECONDS, MOST_SECONDS = 2.0, 600
FMAS = [2, 4, 8, 16, 32, 64]
OUTGROWN = 3  # times its size: a cache keeps a part of what nearly fits

_measured: dict[int, Ceilings] = {}


class Best(NamedTuple):
    rate: float
    noise: float  # the share by which the lower quartile of the rounds falls short


def ceilings(threads: int | None = None, *, seconds: float | None = None) -> Ceilings:
    """This machine's ceilings on `threads` cores, or on all that may be used.

    They are measured once in a process, or again if you say for how many `seconds`.
    """
    if threads is None:
        threads = default_threads()
    threads = whole_number("threads", threads, usable_cores())
    if seconds is not None and not 0 <= seconds <= MOST_SECONDS:
        raise ValueError(f"seconds must be from 0 to {MOST_SECONDS}, not {seconds}")
    if seconds is not None or threads not in _measured:
        _measured[threads] = _measure(threads, SECONDS if seconds is None else seconds)
    return _measured[threads]


def beyond_caches(threads: int = 1) -> int:
    """So many bytes, over all the threads, that they have to come from memory."""
    l3_bytes = this_machine().caches[2].size_bytes
    # A large chip has several L3s, of which the system describes one.
    return max(min(8 * l3_bytes, 1024 * MIB), threads * 32 * MIB)


def smallest_sets(largest: int) -> dict[str, int]:
    """A level's roof is the best at any size that the levels before it cannot hold."""
    l1, l2, _ = (min(OUTGROWN * c.size_bytes, largest) for c in this_machine().caches)
    return {"L1": 0, "L2": l1, "L3": l2, "memory": largest}


def best_of(
    contenders: Mapping[Name, Probe], timings: Mapping[Name, Timing]
) -> dict[Name, Best]:
    """The best GB/s of each probe that moves bytes, and GFLOP/s of each that does not."""
    found = {}
    for name, probe in contenders.items():
        amount, timing = probe.bytes or probe.flops, timings[name]
        rate = amount / 1e9 / timing.best
        found[name] = Best(rate, 1 - timing.rate(amount).low / rate)
    return found


def _measure(threads: int, seconds: float) -> Ceilings:
    largest = beyond_caches(threads) // threads // (4 * KIB) * (4 * KIB)
    memory = probes.memory_for(threads, largest)
    sizes = [4 * KIB << shift for shift in range((largest // (8 * KIB)).bit_length())]
    streams = {
        (pattern, size): probes.streaming(pattern, memory, size)
        for size in [*sizes, largest]
        for pattern in PATTERNS
    }
    peaks = {
        f"{dtype} {kind}".strip(): probes.arithmetic(dtype, threads, kind)
        for dtype in (FLOAT32, FLOAT64)
        for kind in probes.KINDS
    }
    everything: dict[object, Probe] = {
        k: p for d in (streams, peaks) for k, p in d.items()
    }
    best = _race(everything, seconds, least_rounds=5)

    starts = smallest_sets(largest)
    levels = {
        level: max(best[key] for key in streams if key[1] >= start)
        for level, start in starts.items()
    }
    roofs = levels | {name: best[name] for name in peaks}
    samples = [_sample(*key, streams[key], best[key]) for key in streams]
    in_l2 = next(size for size in [*sizes, largest] if size >= starts["L2"])
    return Ceilings(
        f"{this_machine().name}, {on_cores(threads)}",
        gflops={name: roofs[name].rate for name in peaks},
        gbytes={level: roofs[level].rate for level in levels},
        noise={name: roof.noise for name, roof in roofs.items()},
        threads=threads,
        machine=fingerprint(),
        date=datetime.date.today().isoformat(),
        samples=(*samples, *_raise_intensity(memory, [in_l2, largest])),
    )


def _raise_intensity(memory: Array, sizes: list[int]) -> list[Sample]:
    """More and more arithmetic on the same bytes: up the slope, and along the flat."""
    updates = {
        (size, fmas): probes.streaming("update", memory, size, fmas)
        for size in sizes
        for fmas in FMAS
    }
    best = _race(updates, 0, least_rounds=2)
    return [_sample("update", key[0], updates[key], best[key]) for key in updates]


def _race(
    contenders: Mapping[Name, Probe], seconds: float, least_rounds: int
) -> dict[Name, Best]:
    wait_until_idle()
    works = {name: probe.work for name, probe in contenders.items()}
    return best_of(
        contenders, race(works, seconds, least_rounds=least_rounds, warm=True)
    )


def _sample(pattern: str, size: int, probe: Probe, best: Best) -> Sample:
    return Sample(pattern, size, probe.flops / probe.bytes, best.rate)
