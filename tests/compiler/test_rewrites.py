"""The rewrites that only large or regular layers get: Winograd, bands, linear sums, hoisting and packed weights."""

import numpy as np
import pytest
from compiler.networks import Network
from support import Const, Graph, Input, Output, build_model, one_operator, random_array
from support.control import repeat

from litejit.passes import bands, hoisting, products, winograd


@pytest.fixture
def spy(monkeypatch):
    """Records the results of a function of the compiler, to show that a test reaches it."""

    def watch(module, name):
        results, original = [], getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a: results.append(original(*a)) or results[-1])
        return results

    return watch


def convolution_3x3(network, x, count):
    padding = network.pick("SAME", "SAME", "VALID")
    shape = (x.shape[0], *(n - 2 * (padding == "VALID") for n in x.shape[1:3]), count)
    weights = network._weights(x, (count, 3, 3, x.shape[3]))
    return network.op("CONV_2D", [x, *weights], shape, padding=padding, stride_h=1, stride_w=1, **network._activation())


@pytest.mark.cases(1)
@pytest.mark.parametrize("kind", ["float32", "int8", "uint8", "dynamic"])
@pytest.mark.parametrize("scheme", winograd.SCHEMES, ids=lambda scheme: f"tile{scheme.tile}")
def test_winograd(rng, check, monkeypatch, spy, kind, scheme):
    monkeypatch.setattr(winograd, "_cheapest", lambda *_: scheme)
    rewritten, network = spy(winograd, "_convolve"), Network(rng, kind)
    height, width = (network.pick(8, 12, network.between(4, 14)) for _ in "hw")
    x = network.operand((network.pick(1, 2), height, width, int(np.clip(network.channels(), 2, 48))))
    y = convolution_3x3(network, x, network.channels())
    check(build_model(network.graph.returns(network.binary(y))), tolerance=3e-5)
    assert rewritten or kind == "uint8"  # Its centred weights may outgrow 16 bits.


@pytest.mark.parametrize("channels", [112, 115])
def test_winograd_at_the_largest_sums(check, monkeypatch, channels):
    """The sums of 115 channels are the first that 26 bits cannot hold."""
    monkeypatch.setattr(winograd, "_cheapest", lambda *_: winograd.SCHEMES[1])
    x = Input(np.full((1, 6, 6, channels), 255, np.uint8), 1.0, 0)
    weights = Const(np.full((2, 3, 3, channels), 255, np.uint8) * np.uint8([0, 1]).reshape(2, 1, 1, 1), 1.0, 128)
    output = Output(np.uint8, 2.0**19, 128)
    check(one_operator("CONV_2D", [x, weights, Const(np.int32([0, 0]), 1.0)], output, padding="VALID"))


@pytest.mark.cases(3)
@pytest.mark.parametrize("kind", ["float32", "int8"])
def test_bands(rng, check, monkeypatch, spy, kind):
    for name, size in (
        ("LARGE_BYTES", 0),
        ("SHARED_BYTES", 0),
        ("BAND_BYTES", int(rng.choice([64, 1024]))),
        ("LEAST_ROWS", 1),
    ):
        monkeypatch.setattr(bands, name, size)
    chains, network = spy(bands, "_chain"), Network(rng, kind)
    x = network.operand((network.pick(1, 4), network.pick(4, 12), network.between(1, 9), network.channels()))
    tensors = network.grow([x, network.fully_connected(network.fully_connected(x))], 6)
    check(build_model(network.graph.returns(tensors[1], tensors[-1])), tolerance=1e-4)
    assert any(chains)


@pytest.mark.cases(4)
@pytest.mark.parametrize("name", ["ADD", "SUB"])
def test_sum_of_every_pair_of_bytes(rng, check, name):
    network = Network(rng, rng.choice(["int8", "uint8"]))
    every = np.arange(256).astype(network.dtype)
    a, b = (Input(values, *network.quantization(4 * 2.0 ** rng.integers(-3, 4))) for values in (every[:, None], every))
    check(build_model(network.graph.returns(network.op(name, [a, b], (256, 256), **network._activation()))))


@pytest.mark.cases(1)
@pytest.mark.parametrize("kind", ["float32", "dynamic"])
def test_input_projection_is_hoisted(rng, check, spy, kind):
    hoisted, network = spy(hoisting, "_picking"), Network(rng, kind, Graph())
    steps, batch, depth, axis = network.between(2, 9), network.pick(1, 3), network.channels(), network.pick(0, 1)
    sequence = network.operand((batch, steps, depth) if axis else (steps, batch, depth))
    inner = Network(rng, kind)
    inner.channels = lambda: 24

    def step(body, counter, rows, state):
        inner.graph = body
        row = inner.op("GATHER", [rows, counter], (batch, depth), axis=axis)
        return rows, inner.op("TANH", [inner.op("ADD", [inner.fully_connected(row), state], state.shape)], state.shape)

    _, state = repeat(network.graph, Const(network.between(0, steps)), step, sequence, network.operand((batch, 24)))
    check(build_model(network.graph.returns(state)))
    assert hoisted


@pytest.mark.cases(2)
def test_four_bit_weights_for_few_rows(rng, check):
    x = Input(random_array(rng, (rng.integers(1, 5), rng.integers(200, 600)), np.int8), 0.02, int(rng.integers(-9, 9)))
    count = int(rng.integers(200, 400))
    weights = Const(random_array(rng, (count, x.shape[1]), np.int8, -8, 7), 0.01)
    bias = Const(random_array(rng, count, np.int32, -999, 999), 0.0002)
    check(one_operator("FULLY_CONNECTED", [x, weights, bias], Output(np.int8, 0.05, 3)))


@pytest.mark.cases(1)
@pytest.mark.parametrize("kind", ["halves", "8 bits", "4 bits", "one scale", "one weight off"])
def test_narrow_float_weights_for_few_rows(rng, check, spy, kind):
    x, count = random_array(rng, (rng.integers(1, 3), rng.integers(100, 300))), int(rng.integers(100, 200))
    top, found = 7 if kind == "4 bits" else 127, spy(products, "as_steps")
    steps = rng.integers(-top, top, (count, x.shape[1])).astype(np.float32)
    steps[: 1 if kind == "one scale" else None, 0], steps[5] = top, 0
    weights = steps * np.float32(0.003 if kind == "one scale" else rng.uniform(1e-4, 1e-2, (count, 1)))
    if kind == "halves":
        weights = np.float32(np.float16(rng.normal(0, 1, steps.shape) * 10 ** rng.uniform(-7, 0, steps.shape)))
    weights[-1, -1] += 1e-6 * (kind == "one weight off")
    check(one_operator("FULLY_CONNECTED", [x, Const(weights), Const(random_array(rng, count))], np.float32))
    assert (found[0] is None) == (kind in ("halves", "one weight off"))
