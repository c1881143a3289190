"""The five loops at work: traced on a tiny product, and timed on a real one."""

from gemmlab.experiments.default_blocks import default_pieces, defaults, lanes
from gemmlab.experiments.five_loops.calls import trace
from gemmlab.experiments.five_loops.timing import sweep, time_blocks

__all__ = ["default_pieces", "defaults", "lanes", "sweep", "time_blocks", "trace"]
