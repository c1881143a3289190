"""The results of `gemmlab bench` as JSON; docs/performance.md describes the format."""

import datetime
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from gemmlab.bench.peers import Peer
from gemmlab.bench.throughput import Comparison
from gemmlab.hardware.cores import usable_cores
from gemmlab.hardware.machine import this_machine

FORMAT = 1


def as_data(
    peers: Sequence[Peer],
    comparisons: Sequence[Comparison],
    summary: Sequence[dict[str, Any]],
) -> dict[str, Any]:
    machine = this_machine()
    return {
        "format": FORMAT,
        "date": datetime.date.today().isoformat(),
        "machine": {
            "processor": machine.name,
            "vectors": machine.isa.name,
            "cores": usable_cores(),
        },
        "versions": {name: version(name) for name in ("numpy", "numba", "llvmlite")},
        "peers": {peer.name: peer.description for peer in peers},
        "results": [
            x.shape._asdict()
            | {"dtype": x.dtype, "threads": x.threads, "path": x.path}
            | {"gflops": {name: s._asdict() for name, s in x.gflops.items()}}
            | {"ratios": {name: s._asdict() for name, s in x.ratios.items()}}
            for x in comparisons
        ],
        "summary": list(summary),
    }
