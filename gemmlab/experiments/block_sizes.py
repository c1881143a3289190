"""The block-size model at work: what it puts in each register and each way."""

from dataclasses import dataclass

from gemmlab.arrays import FLOAT64
from gemmlab.cpu.plan import even
from gemmlab.hardware.caches import Cache
from gemmlab.hardware.machine import Machine, this_machine
from gemmlab.integers import whole_number
from gemmlab.models.analytical import model_sizes, ways_for_a, ways_kept
from gemmlab.models.block_sizes import default_sizes
from gemmlab.models.blocks import Blocks, Sizes
from gemmlab.models.presets import PRESETS, Preset
from gemmlab.models.simulator import Simulator, lay_out

SANDY_BRIDGE = PRESETS["Sandy Bridge"].machine
MOST_SIMULATED_KC = 4096


@dataclass(frozen=True)
class Filling:
    """How many ways of a cache each operand takes; the one that should stay is first."""

    cache: Cache
    ways: dict[str, float]

    @property
    def overflow(self) -> float:
        return max(0.0, sum(self.ways.values()) - self.cache.ways)


@dataclass(frozen=True)
class Worked:
    """The model on one machine, with the steps in between."""

    machine: Machine
    itemsize: int
    lanes: int
    model: Sizes
    tile_registers: int
    a_ways_of_l1: int
    a_ways_of_l2: int
    fillings: list[Filling]
    default: Sizes
    preset: Preset | None


def machines() -> dict[str, Machine]:
    known = {name: preset.machine for name, preset in PRESETS.items()}
    return known | {"This machine": this_machine()}


def fillings(machine: Machine, itemsize: int, sizes: Sizes) -> list[Filling]:
    """L1 and L2, as the model sees them: C is granted a way of each."""
    mr, nr, mc, kc, _ = sizes

    def filling(cache: Cache, **rows: int) -> Filling:
        ways = {name: n * kc * itemsize / cache.way_bytes for name, n in rows.items()}
        return Filling(cache, ways | {"C": 1})

    l1, l2, _ = machine.caches
    return [filling(l1, B=nr, A=mr), filling(l2, A=mc, B=nr)]


def on_sandy_bridge(**sizes: int) -> list[Filling]:
    """The fillings in float64, with the model's own value for any size left out."""
    itemsize = FLOAT64.itemsize
    chosen = model_sizes(SANDY_BRIDGE, itemsize, Blocks(**sizes))
    return fillings(SANDY_BRIDGE, itemsize, chosen)


def lost_from_l1(kc: int) -> float:
    """Simulate loop 1 on Sandy Bridge: the share of B's sliver that each tile reloads."""
    kc = whole_number("kc", kc, MOST_SIMULATED_KC)
    mr, nr, *_ = model_sizes(SANDY_BRIDGE, FLOAT64.itemsize)
    tiles, l1 = 12, SANDY_BRIDGE.caches[0]
    shapes = (tiles, kc, mr), (kc, nr), (tiles, mr, 1000)
    a_block, b_sliver, c = lay_out(*shapes, dtype=FLOAT64)
    simulator = Simulator([l1])
    for tile in range(tiles):
        if tile == 1:  # the first tile has to fetch all of the sliver
            first_misses = simulator.counts().misses[l1.name]["B"]
            simulator.reset_counts()
        for p in range(kc):
            simulator.touch("A", a_block[tile, p])
            simulator.touch("B", b_sliver[p])
        simulator.touch("C", c[tile, :, :nr])
    return simulator.counts().misses[l1.name]["B"] / (first_misses * (tiles - 1))


def work_out(machine: Machine, itemsize: int) -> Worked:
    mr, nr, _, kc, _ = model = model_sizes(machine, itemsize)
    lanes, (l1, l2, _) = machine.isa.lanes(itemsize), machine.caches
    return Worked(
        machine,
        itemsize,
        lanes,
        model,
        mr * nr // lanes,
        ways_for_a(l1, mr, nr),
        ways_kept(l2, nr * kc * itemsize),
        fillings(machine, itemsize, model),
        default_sizes(machine, itemsize),
        PRESETS.get(machine.name),
    )


def passes(k: int, kc: int) -> dict[str, list[int]]:
    """The lengths into which loop 4 cuts k, without `even` and with it."""
    steps = {"as it comes": kc, "evened": even(k, kc, 1)}
    return {
        name: [min(step, k - pc) for pc in range(0, k, step)]
        for name, step in steps.items()
    }
