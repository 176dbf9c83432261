"""Random graphs of operators, which exercise fusion, placement and the arena."""

import numpy as np
import pytest
from compiler.networks import Network
from support import build_model

KINDS = ["float32", "int8", "uint8", "16x8"]


def model_of(network, tensors):
    """The outputs are the last tensor, most that nothing uses, and a few that are used too."""
    used = {x for operator in network.graph.operators for x in operator.inputs}
    outputs = [x for x in tensors[1:-1] if network.rng.random() < (0.15 if x in used else 0.9)]
    return build_model(network.graph.returns(*outputs, tensors[-1]))


@pytest.mark.cases(2)
@pytest.mark.parametrize("kind", KINDS)
def test_network(rng, check, kind):
    network = Network(rng, kind)
    check(model_of(network, network.grow([network.picture()], network.between(3, 10))))


@pytest.mark.cases(1)
@pytest.mark.parametrize("kind", KINDS[:3])
def test_residual_block(rng, check, kind):
    network = Network(rng, kind)
    tensors = [network.picture(20)]
    for step in network.convolution, network.pick(network.padding, network.unary), network.depthwise:
        tensors.append(step(tensors[-1]))
    tensors.append(network.fully_connected(tensors[-1]))
    tensors.append(network.binary(tensors[-1], [network.fully_connected(tensors[-2]), *tensors]))
    check(model_of(network, tensors))


@pytest.mark.cases(2)
def test_nan_reaches_the_same_results(rng, check, monkeypatch):
    monkeypatch.setattr("litejit.passes.winograd._cheapest", lambda *_: None)  # It spreads NaN over a tile.
    network = Network(rng, "float32")
    model = model_of(network, network.grow([network.picture()], network.between(2, 5)))
    inputs = [x.copy() for x in model.examples[None]]
    inputs[0].flat[rng.integers(inputs[0].size)] = np.nan
    check(model, inputs, model.examples[None])
