"""Compiled graphs against NumPy, what is fused, and what is refused."""

import random

import numpy as np
import pytest

from gemmlab.compiler import (
    CANDIDATES,
    GraphError,
    Tile,
    compile_graph,
    examples,
    reference,
)
from gemmlab.compiler.analyser import infer_shapes
from gemmlab.compiler.graph import OPERATIONS, parse

SIDES = [1, 3, 4, 8, 13, 20, 32, 37]
SEEDS = range(16)


def checked(text, **options):
    program = compile_graph(text, **options)
    inputs = reference.random_inputs(program.pipeline.inputs)
    run = program.emulate(**inputs)
    reference.check(program.graph, inputs, run.outputs)
    return run


def random_graph(seed):
    """Nodes may be read twice or not at all, and the lines come in any order."""
    rng, lines, shapes = random.Random(seed), [], {}

    def add(call):
        lines.append(f"n{len(lines)} = {call}")
        shapes.update(infer_shapes(parse("\n".join(lines))))
        return f"n{len(lines) - 1}"

    def of_shape(*shape):
        known = [name for name in shapes if shapes[name] == shape]
        if known and rng.random() < 0.5:
            return rng.choice(known)
        if len(shape) == 2 and rng.random() < 0.4:
            return add(f"transpose({add(f'input{shape[::-1]}')})")
        name = add(f"input{shape}")
        return add(f"relu({name})") if rng.random() < 0.15 else name

    image = rng.randint(1, 2), rng.randint(3, 7), rng.randint(3, 7), rng.choice([3, 4])
    made = [of_shape(*(rng.choices(SIDES, k=2) if seed % 3 else image))]
    for _ in range(rng.randint(3, 6)):
        x = made[-1] if rng.random() < 0.8 else rng.choice(made)
        shape, n = shapes[x], rng.choice(SIDES)
        special = ["transpose"] if len(shape) == 2 else ["conv"] * 3
        match rng.choice(["matmul", "scale", "bias", "relu", "softmax", *special]):
            case "matmul":
                call = f"matmul({x}, {of_shape(shape[-1], n)})"
            case "conv":
                window = (rng.randint(1, min(side, 3)) for side in shape[1:3])
                w = of_shape(*window, shape[-1], n)
                call = f"conv({x}, {w}, {rng.randint(1, 2)}, {rng.randint(0, 2)})"
            case "scale":
                call = f"scale({x}, {rng.uniform(-1, 1)})"
            case "bias":
                call = f"bias({x}, {of_shape(shape[-1])})"
            case operation:
                call = f"{operation}({x})"
        made.append(add(call))
    rng.shuffle(lines)
    return "\n".join(lines)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_agrees_with_numpy(seed):
    checked(random_graph(seed), fuse=seed % 8 != 7)


def test_the_random_graphs_use_every_operation():
    nodes = [node for seed in SEEDS for node in parse(random_graph(seed)).values()]
    assert {node.operation for node in nodes} == {"input", *OPERATIONS}


@pytest.mark.parametrize("tile", CANDIDATES, ids=str)
def test_every_tile_on_whole_and_on_ragged_shapes(tile):
    checked(examples.matmul(tile.bm, 2 * tile.bn, 3 * tile.bk), tile=tile)
    m, n, k = tile.bm + 1, tile.bn + 3, tile.bk + 1
    turned = f"a = input({k}, {m})\nb = input({n}, {k})\nat = transpose(a)\n"
    checked(turned + "bt = transpose(b)\nc = matmul(at, bt)", tile=tile)


@pytest.mark.parametrize(
    ("text", "kernels"),
    [
        (examples.perceptron(24, 20, 36, 10), 2),
        (examples.convolution_layer(2, 6, 4, 8), 1),
        (examples.attention_head(24, 16), 3),
    ],
)
def test_fusing_keeps_the_bits_and_saves_traffic(text, kernels):
    fused, apart = checked(text), checked(text, fuse=False)
    assert len(fused.profiles) == kernels < len(apart.profiles)
    assert fused.global_bytes < apart.global_bytes
    assert np.array_equal(fused.outputs["y"], apart.outputs["y"])


def test_a_value_with_two_readers_is_stored():
    program = compile_graph(examples.matmul(4, 4, 4) + "r = relu(c)\ns = softmax(c)")
    assert sorted(str(kernel.step) for kernel in program.kernels) == [
        "c = a @ b",
        "r = relu(c)",
        "s = softmax(c)",
    ]


def test_a_byte_order_mark_and_any_name_are_read():
    program = compile_graph("\ufeff\N{MICRO SIGN} = input(3)\ny = relu(\N{MICRO SIGN})")
    assert list(program.shapes.values()) == [(3,), (3,)]


def test_the_reference_passes_nothing_that_it_cannot_compare():
    graph, x = parse("x = input(2, 2)\ny = relu(x)"), np.ones((2, 2), np.float32)
    for y in (x[:1], np.ones((3, 2))):
        with pytest.raises(ArithmeticError, match="y has shape"):
            reference.check(graph, {"x": x}, {"y": y})
    for outputs in ({}, {"z": x}):
        with pytest.raises(ValueError, match="must name nodes"):
            reference.check(graph, {"x": x}, outputs)


def test_relu_keeps_nan():
    x = np.array([np.nan, -np.inf, 2], np.float32)
    y = compile_graph("x = input(3)\ny = relu(x)").emulate(x=x).outputs["y"]
    assert np.array_equal(y, [np.nan, 0, 2], equal_nan=True)


@pytest.mark.parametrize("factor", [1.02, np.nan])
def test_the_reference_sees_a_wrong_answer(factor):
    program = compile_graph(examples.attention_head(24, 16))
    inputs = reference.random_inputs(program.pipeline.inputs)
    y = program.emulate(**inputs).outputs["y"]
    y[3] *= factor
    with pytest.raises(ArithmeticError, match="y has"):
        reference.check(program.graph, inputs, {"y": y})


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("bad = relu(bad)", "cycle"),
        ("bad = relu(other)\nother = relu(bad)", "cycle: bad → other → bad"),
        ("bad = relu(nowhere)", "'nowhere', which is not defined"),
        ("bad = gelu(x)", "gelu is not supported"),
        ("bad = matmul(x, x)", r"not \(2, 3\) and \(2, 3\)"),
        ("bad = bias(x, x)", r"must have shape \(3,\)"),
        ("bad = conv(x, x)", "takes images"),
        ("i = input(1, 1, 1, 1)\nbad = conv(i, i, stride=0)", "stride must be"),
        ("i = input(1, 1, 1, 1)\nbad = conv(i, i, dilation=2)", "write `conv"),
        ("v = input(3)\nbad = transpose(v)", "takes a matrix"),
        ("bad = relu(relu(x))", "a line of its own"),
        ("bad = relu(x, 2)", "write `relu"),
        ("bad = scale(x)", "factor"),
        ("bad = scale(x, 1e99)", "too large"),
        ("bad = scale(x, x)", "not a plain number"),
        pytest.param(f"bad = scale(x, {'1+' * 400}1)", "not a plain number", id="long"),
        ("bad = x @ x", "not one call"),
        ("bad = relu(x", "not one call"),
        ("bad = input(0)", "positive whole"),
        ("bad = input(2.5)", "positive whole"),
        ("bad = input(65536, 65536)", "32-bit"),
        ("bad = input(2)", "nothing reads"),
        ("bad = relu(x)\nbad = relu(x)", "a second time"),
        ("bad", "line 3 must start"),
    ],
)
def test_an_error_names_the_node(line, problem):
    with pytest.raises(GraphError, match=f"node 'bad': .*{problem}"):
        compile_graph(f"x = input(2, 3)\ny = relu(x)\n{line}")


@pytest.mark.parametrize(
    ("tile", "problem"),
    [
        (Tile(96, 64, 8, 4, 4), "one of"),
        (Tile(16, 16, 8, 4, 4), "must hold a warp"),
        (Tile(128, 128, 8, 4, 4), "1024 threads"),
        (Tile(128, 128, 32, 8, 8), "shared memory"),
        (Tile(256, 256, 8, 16, 16), "registers"),
    ],
)
def test_an_impossible_tile_is_refused(tile, problem):
    with pytest.raises(ValueError, match=problem):
        compile_graph(examples.matmul(5, 6, 7), tile=tile)
