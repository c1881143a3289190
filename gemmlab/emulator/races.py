"""Find two accesses to the same bytes that nothing puts in order.

The order in which the emulator happens to run threads plays no part, so a race is found
even when the result came out right.
"""

from collections import defaultdict

import numpy as np

from gemmlab.arrays import Array
from gemmlab.emulator.errors import KernelFault
from gemmlab.emulator.geometry import MOST_THREADS, Batch, Geometry
from gemmlab.emulator.regions import WIDEST, Access, Region
from gemmlab.hardware.gpu_limits import WARP

# A poll is a read that is meant to see other threads' atomics, as a lock's is.
RIVALS = {
    "read": ("write", "atomic"),
    "write": ("write", "atomic", "read", "poll"),
    "atomic": ("write", "read"),
    "poll": ("write",),
}
VERBS = {"read": "reads", "poll": "reads", "write": "writes", "atomic": "updates"}
TIME_BITS = 32  # a stamp is a thread's number, then a time; 0 is no stamp
MOST_PENDING = 256


class Clock:
    """Counts accesses, and knows which of them synchronisation has put in the past."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.lines = [0]  # of the access at each time
        self.barriers, self.fences, self.polls = np.zeros((3, geometry.blocks), int)

    def begin(self, batch: Batch) -> None:
        self._batch = batch
        self.settled = 0  # every block has passed a barrier since this time
        self._known: Array | None = None  # [warp, lane, other lane]: when they last met

    def tick(self, line: int) -> int:
        self.lines.append(line)
        return len(self.lines) - 1

    def stamp_blocks(self, times: Array, mask: Array) -> None:
        """Note in `barriers`, `fences` or `polls` that these threads' blocks had one."""
        own = slice(self._batch.blocks.start, self._batch.blocks.stop)
        times[own] = np.where(mask.any(axis=1), len(self.lines), times[own])
        self.settled = int(self.barriers[own].min())

    def sync_warps(self, members: Array, mask: Array) -> None:
        """The threads in `mask` meet those that `members` names, and all learn alike."""
        members, mask = self._batch.by_warp(members), self._batch.by_warp(mask)
        if self._known is None:
            self._known = np.zeros((len(mask), WARP, WARP), np.int32)
        for bits in np.unique(members[mask]):
            meeting = mask & (members == bits)
            warps = np.flatnonzero(meeting.any(axis=1))
            known, present = self._known[warps], meeting[warps, :, None]
            pooled = (known * present).max(axis=1)
            pooled[:, (bits >> np.arange(WARP)) % 2 == 1] = len(self.lines)
            self._known[warps] = np.where(present, pooled[:, None], known)

    def unordered(self, stamps: Array, threads: Array) -> Array:
        """Where an earlier access is not certain to precede what `threads` do now."""
        others = stamps >> TIME_BITS
        found: Array = (stamps != 0) & (others != threads)
        if not found.any():
            return found
        other, thread = others[found], threads[found]
        time = stamps[found] & 2**TIME_BITS - 1
        theirs, ours = other // self.geometry.lanes, thread // self.geometry.lanes
        ordered = (theirs == ours) & (time < self.barriers[ours])
        ordered |= (time < self.fences[theirs]) & (time < self.polls[ours])
        if self._known is not None:
            own = thread - self._batch.numbers[0, 0]
            met = self._known.reshape(-1, WARP)[own, other % WARP]
            ordered |= (other // WARP == thread // WARP) & (time < met)
        found[found] = ~ordered
        return found


class History:
    """Who has touched each cell of one region, for each kind of access.

    A cell keeps only its highest and its lowest thread. If any of its threads lies
    outside some warp or block, then one of those two does. Accesses are merely listed
    until a rival appears, and most never meet one.
    """

    def __init__(self, region: Region, clock: Clock) -> None:
        self._region, self._clock = region, clock
        self._cell_bytes = WIDEST
        self._stamps: dict[str, Array] = {}  # [highest or lowest, cell]
        self._pending: defaultdict[str, list[tuple[Access, int]]] = defaultdict(list)
        self._latest = dict.fromkeys(RIVALS, -1)

    def add(self, kind: str, access: Access, changes: Array | None = None) -> None:
        """Fault if it races. Of two writes, the later must change the bytes to count."""
        while access.width < self._cell_bytes:
            self._cell_bytes //= 2
            self._stamps = {k: s.repeat(2, axis=1) for k, s in self._stamps.items()}
        for rival in RIVALS[kind]:
            if self._latest[rival] >= self._settled:
                self._record(rival)
                if changes is None or rival != "write":
                    self._check(kind, access, rival)
                else:
                    self._check(kind, access.only(access.active & changes), rival)
        self._latest[kind] = self._clock.tick(access.line)
        self._pending[kind].append((access, self._latest[kind]))
        if len(self._pending[kind]) > MOST_PENDING:
            self._record(kind)

    def record_all(self) -> None:
        for kind in list(self._pending):
            self._record(kind)

    @property
    def _settled(self) -> int:
        """No barrier orders different blocks, and they all share global memory."""
        return self._clock.settled if self._region.space == "shared" else 0

    def _record(self, kind: str) -> None:
        if kind not in self._stamps:
            count = -(-len(self._region.data) // self._cell_bytes)
            self._stamps[kind] = np.zeros((2, count), np.int64)
        for access, time in self._pending.pop(kind, ()):
            if time >= self._settled:
                cells, threads = self._cells(access)
                for end, stamps in enumerate(self._stamps[kind]):
                    old = stamps[cells]
                    if old.any():  # forget what is in the past
                        live = self._clock.unordered(_flipped(old, end), threads)
                        stamps[cells[~live]] = 0
                    np.maximum.at(
                        stamps, cells, _flipped(threads << TIME_BITS | time, end)
                    )

    def _check(self, kind: str, access: Access, rival: str) -> None:
        cells, threads = self._cells(access)
        for end, stamps in enumerate(self._stamps[rival]):
            if not (earlier := stamps[cells]).any():
                return
            earlier = _flipped(earlier, end)
            if (clash := self._clock.unordered(earlier, threads)).any():
                first = int(clash.argmax())
                other, time = divmod(int(earlier[first]), 2**TIME_BITS)
                line = self._clock.lines[time]
                raise race(kind, access, int(threads[first]), rival, other, line)

    def _cells(self, access: Access) -> tuple[Array, Array]:
        """Every cell that an access covers, and the thread that touches it."""
        batch, count = access.batch, access.width // self._cell_bytes
        cells = batch.pick(access.position // self._cell_bytes, access.active)
        threads = batch.pick(batch.numbers, access.active)
        if count == 1:
            return cells, threads
        return (cells[:, None] + np.arange(count)).ravel(), threads.repeat(count)


def race(
    kind: str, access: Access, number: int, rival: str, other_number: int, line: int
) -> KernelFault:
    thread, other = map(access.batch.geometry.thread, (number, other_number))
    place = access.first_place(access.batch.numbers == number)
    why = (
        "with no barrier between them"
        if thread.block == other.block
        else "and blocks run in any order"
    )
    detail = (
        f"{thread} {VERBS[kind]} {place}, which {other} {VERBS[rival]} on line {line}, "
        f"{why}"
    )
    return KernelFault("race", access.line, detail, [thread, other])


def _flipped(stamps: Array, end: int) -> Array:
    """For the low end, reverse the threads' order, so that a maximum finds that too."""
    if not end:
        return stamps
    return np.where(stamps != 0, stamps ^ (MOST_THREADS - 1 << TIME_BITS), 0)
