"""Experiments for Tensor cores: counts for each mma, banks, and the fast path's price."""

from gemmlab.experiments.gpu_speeds import card, speeds
from gemmlab.experiments.tensor_cores.counting import LAYOUTS, counts, one_ldmatrix
from gemmlab.experiments.tensor_cores.prices import (
    measured_prices,
    modelled_prices,
    pays_from,
)

__all__ = [
    "LAYOUTS",
    "card",
    "counts",
    "measured_prices",
    "modelled_prices",
    "one_ldmatrix",
    "pays_from",
    "speeds",
]
