"""A roofline as data: how fast a machine can compute, and how fast it can move bytes."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gemmlab.hardware.caches import KIB
from gemmlab.hardware.cores import usable_cores
from gemmlab.hardware.machine import this_machine

LEAST_NOISE = 0.05  # even a quiet machine's clock moves this much between runs


class Sample(NamedTuple):
    """One point of the sweep, at its best."""

    pattern: str
    working_set_bytes: int  # for each thread
    flops_per_byte: float
    gbytes: float


@dataclass(frozen=True)
class Ceilings:
    """`gflops` in GFLOP/s by kind of arithmetic, and `gbytes` in GB/s by level."""

    name: str
    gflops: dict[str, float]
    gbytes: dict[str, float]  # from the nearest level to "memory"
    noise: dict[str, float] = field(default_factory=dict)  # a share of each ceiling
    threads: int = 0  # 0 for a GPU, or a data sheet
    machine: str = ""  # where it was measured, as `fingerprint` describes it
    date: str = ""
    samples: tuple[Sample, ...] = field(default=(), repr=False)

    def roof(
        self, intensity: float, dtype: str = "float32", level: str = "memory"
    ) -> float:
        """The most GFLOP/s for a program that does `intensity` flops for each byte."""
        self.check(dtype, level)
        return min(self.gflops[dtype], self.gbytes[level] * intensity)

    def ridge(self, dtype: str = "float32", level: str = "memory") -> float:
        """The intensity at which the two roofs meet."""
        self.check(dtype, level)
        return self.gflops[dtype] / self.gbytes[level]

    def margin(self, ceiling: str) -> float:
        """The share by which an honest measurement may pass this ceiling."""
        return max(self.noise.get(ceiling, 0), LEAST_NOISE)

    def check(self, dtype: str, level: str) -> None:
        asked = [("dtype", dtype, self.gflops), ("level", level, self.gbytes)]
        for what, name, known in asked:
            if name not in known:
                raise ValueError(
                    f"{what} must be one of {', '.join(known)}, not {name!r}"
                )


def fingerprint(gpu: str = "") -> str:
    """All that we can see of this machine that decides its ceilings, or its GPU's."""
    machine = this_machine()
    caches = ", ".join(f"{c.name} {c.size_bytes // KIB} KiB" for c in machine.caches)
    host = f"{machine.name}, {machine.isa.name}, {caches}, cores: {usable_cores()}"
    return f"{gpu} in {host}" if gpu else host


def peak_label(name: str) -> str:
    """A key of `gflops` as a reader sees it. A type's name alone is its FMA peak."""
    return name if " " in name else f"{name} FMA"


def on_cores(threads: int) -> str:
    return "one core" if threads == 1 else f"{threads} cores"
