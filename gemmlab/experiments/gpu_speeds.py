"""A GPU's speeds: measured here if there is one, and otherwise from a recording."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gemmlab.bench import gpu_subjects, recorder
from gemmlab.bench.gpu_subjects import Subject
from gemmlab.bench.recording import Recording, Result, Size, shipped
from gemmlab.cuda import device
from gemmlab.gpu import choice
from gemmlab.gpu.kernel import Kernel

_measured: dict[tuple[object, ...], Result] = {}


class Card(NamedTuple):
    """The one source of a figure's speeds. A result is None if it was not measured."""

    recording: Recording  # with no entries, if the card is live
    live: bool  # whether it is in this machine

    def result(self, subject: Subject, size: Size) -> Result | None:
        if not self.live:
            return subject.result(self.recording, size)
        key = subject.name, *subject.parameters.items(), subject.source, size
        if key not in _measured:
            _measured[key] = recorder.measure(replace(subject, sizes=[size])).results[0]
        return _measured[key]

    def product(
        self, kernel: Kernel, side: int, subject: Subject | None = None
    ) -> Result | None:
        """A kernel on square matrices: against cuBLAS, or as `subject` times it."""
        size = side, side, side
        try:
            kernel.check(*size, self.recording.device)
        except ValueError:  # this card cannot run it
            return None
        return self.result(subject or gpu_subjects.product(kernel, ()), size)


def card(live: bool = True, recorded: str = "h100") -> Card:
    """This machine's GPU, if it has one and `live` allows, or else a recorded card."""
    if live and device.available():
        return Card(recorder.recording_of([]), live=True)
    return Card(shipped(recorded), live=False)


class Speeds(NamedTuple):
    """Kernels at one size on one card. A result is None if it was not measured."""

    card: Card
    side: int
    results: dict[str, Result | None]


def speeds(kernels: Mapping[str, Kernel], side: int, live: bool = True) -> Speeds:
    where = card(live)
    results = {name: where.product(kernel, side) for name, kernel in kernels.items()}
    return Speeds(where, side, results)


def chosen(side: int, dtype: str) -> Kernel:
    """What `gemm` runs on the card whose speeds we show."""
    return choice.choose(side, side, side, np.dtype(dtype), card().recording.device)
