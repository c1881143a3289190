"""Threads in groups, by the place in the program that they have reached."""

from gemmlab.arrays import Array

Place = tuple[int, ...]  # the calls that threads are inside, then their next step
Groups = dict[Place, Array]  # which threads are at each place


def at_step(place: Place, step: int) -> Place:
    return (*place[:-1], step)


def join(groups: Groups, place: Place, mask: Array) -> None:
    groups[place] = compact(groups[place] | mask) if place in groups else mask


def leave(groups: Groups, place: Place, mask: Array) -> None:
    if (rest := groups.pop(place) & ~mask).any():
        groups[place] = rest


def compact(mask: Array) -> Array:
    """One row, if all blocks agree."""
    return mask[:1] if len(mask) > 1 and (mask == mask[:1]).all() else mask
