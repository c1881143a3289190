"""The stencil's schemes: estimated on paper, simulated, and timed on all cores."""

from gemmlab.experiments.stencil.pieces import hills_and_valleys
from gemmlab.experiments.stencil.timing import climb, in_cache, plain, trials

__all__ = ["climb", "hills_and_valleys", "in_cache", "plain", "trials"]
