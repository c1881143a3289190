"""Put a function's instructions in an order in which divergent threads meet again.

The scheduler always advances the threads that are earliest in this order. So every
instruction must come after all that lead to it, and a whole loop before whatever follows
it. The compiler's own layout promises neither.
"""

import math
from typing import NamedTuple

from gemmlab.emulator.ptx import Function, Instruction


class Node(NamedTuple):
    instruction: Instruction
    next: int  # where threads go if they do not jump
    targets: tuple[int, ...]


def arrange(function: Function) -> list[Node]:
    """The reachable instructions, the first one first. Each loop gains a last one, called
    "loop", at which its threads gather before they go round again.
    """
    code = function.code
    jumps = [_jumps(function, ins) for ins in code]
    successors = [
        [pc + 1] * _falls_through(ins) + jumps[pc] for pc, ins in enumerate(code)
    ]
    rank = {pc: i for i, pc in enumerate(_reverse_postorder(successors))}
    loops = _loops(successors, rank)

    def enclosing(pc: int) -> list[float]:
        return sorted(rank[head] for head, body in loops.items() if pc in body)

    # The end of the loop whose head is at pc goes by the number ~pc.
    keys = {pc: [*enclosing(pc), rank[pc]] for pc in rank}
    keys |= {~head: [*enclosing(head), math.inf] for head in loops}
    order = sorted(keys, key=keys.__getitem__)
    position = {pc: i for i, pc in enumerate(order)}

    def edge(source: int, target: int) -> int:
        return position[~target if rank[target] <= rank[source] else target]

    def node(pc: int) -> Node:
        if pc < 0:
            return Node(Instruction.of("loop", code[~pc].line), position[~pc], ())
        following = edge(pc, pc + 1) if _falls_through(code[pc]) else -1
        return Node(code[pc], following, tuple(edge(pc, to) for to in jumps[pc]))

    return [node(pc) for pc in order]


def _falls_through(ins: Instruction) -> bool:
    return bool(ins.guard) or ins.op not in ("bra", "brx", "ret", "exit", "trap")


def _jumps(function: Function, ins: Instruction) -> list[int]:
    if ins.op == "brx":
        return [function.labels[to] for to in function.jump_tables[ins.operands[1]]]
    return [function.labels[ins.operands[0]]] if ins.op == "bra" else []


def _reverse_postorder(successors: list[list[int]]) -> list[int]:
    finished, seen, path = [], {0}, [(0, reversed(successors[0]))]
    while path:
        following = next((pc for pc in path[-1][1] if pc not in seen), None)
        if following is None:
            finished.append(path.pop()[0])
        else:
            seen.add(following)
            path.append((following, reversed(successors[following])))
    return finished[::-1]


def _loops(successors: list[list[int]], rank: dict[int, int]) -> dict[int, set[int]]:
    """For each target of a backward jump, the instructions that lead back to it."""
    predecessors: dict[int, list[int]] = {pc: [] for pc in rank}
    for pc in rank:
        for following in successors[pc]:
            predecessors[following].append(pc)
    loops = {}
    for head in rank:
        if unvisited := [pc for pc in predecessors[head] if rank[pc] >= rank[head]]:
            body = loops[head] = {head}
            while unvisited:
                if (pc := unvisited.pop()) not in body and rank[pc] > rank[head]:
                    body.add(pc)
                    unvisited += predecessors[pc]
    return loops
