"""A graph's text, with a line such as `h = matmul(x, w)` for each node, as data."""

import ast
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple
from unicodedata import normalize

from gemmlab.cuda.symbols import without_byte_order_mark

MOST_NODES = 1000

# How each operation is called: its arrays, then its numbers, with any defaults.
OPERATIONS: dict[str, tuple[int, dict[str, int | None]]] = {
    "matmul": (2, {}),
    "conv": (2, {"stride": 1, "padding": 0}),
    "transpose": (1, {}),
    "scale": (1, {"factor": None}),
    "bias": (2, {}),
    "relu": (1, {}),
    "softmax": (1, {}),
}


class GraphError(ValueError):
    """Something is wrong with this `node`."""

    def __init__(self, node: str, problem: str) -> None:
        super().__init__(node, problem)
        self.node, self.problem = node, problem

    def __str__(self) -> str:
        return f"node '{self.node}': {self.problem}"


class Node(NamedTuple):
    operation: str
    sources: tuple[str, ...]  # the nodes that it reads
    numbers: tuple[Any, ...]  # an input's shape, a factor, or a stride and a padding


Graph = Mapping[str, Node]


def parse(text: str) -> Graph:
    """The nodes, each after those that it reads. The text is never run."""
    if not isinstance(text, str):
        raise TypeError(f"a graph is given as text, not as {type(text).__name__}")
    nodes: dict[str, Node] = {}
    for number, line in enumerate(without_byte_order_mark(text).splitlines(), 1):
        if not (line := line.partition("#")[0].strip()):
            continue
        name, equals, call = (part.strip() for part in line.partition("="))
        if not (equals and name.isidentifier()):
            raise GraphError(line[:40], f"line {number} must start with `name =`")
        name = normalize("NFKC", name)  # as `ast` spells the names that a call reads
        if name in nodes:
            raise GraphError(name, f"it is defined a second time on line {number}")
        if len(nodes) == MOST_NODES:
            raise GraphError(name, f"a graph may have only {MOST_NODES:,} nodes")
        nodes[name] = _node(name, call)
    if not nodes:
        raise ValueError("the graph has no nodes")
    return _in_order(nodes)


def _in_order(nodes: Graph) -> Graph:
    for name, node in nodes.items():
        for source in node.sources:
            if source not in nodes:
                raise GraphError(name, f"it reads '{source}', which is not defined")
    sorter = TopologicalSorter({name: node.sources for name, node in nodes.items()})
    try:
        return {name: nodes[name] for name in sorter.static_order()}
    except CycleError as error:
        cycle = error.args[1]
        raise GraphError(cycle[0], f"it is in a cycle: {' → '.join(cycle)}") from None


def _node(name: str, text: str) -> Node:
    try:
        call = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        call = None
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise GraphError(name, f"`{text[:60]}` is not one call, such as `relu(x)`")
    operation = call.func.id
    if operation == "input":
        if call.keywords:
            raise GraphError(name, "input takes only a shape, as in `input(64, 32)`")
        return Node(operation, (), tuple(_number(name, one, text) for one in call.args))
    if operation not in OPERATIONS:
        known = ", ".join(["input", *OPERATIONS])
        raise GraphError(name, f"{operation} is not supported; choose from {known}")

    count, defaults = OPERATIONS[operation]
    sources = tuple(one.id for one in call.args[:count] if isinstance(one, ast.Name))
    given = dict(zip(defaults, call.args[count:], strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
    numbers = defaults | {
        key: _number(name, value, text) for key, value in given.items()
    }
    if (
        len(sources) != count
        or len(call.args) + len(call.keywords) != count + len(given)
        or numbers.keys() != defaults.keys()
        or None in numbers.values()
    ):
        usage = ", ".join(["node"] * count + list(defaults))
        raise GraphError(
            name, f"write `{operation}({usage})`, with a line of its own for each node"
        )
    return Node(operation, sources, tuple(numbers.values()))


def _number(name: str, expression: ast.expr, text: str) -> Any:
    try:
        value = ast.literal_eval(expression)
    except (TypeError, ValueError, RecursionError):
        value = None
    if type(value) not in (int, float):
        written = ast.get_source_segment(text, expression)
        raise GraphError(name, f"`{written:.60}` is not a plain number")
    return value
