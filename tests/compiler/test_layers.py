"""One layer at a time, with random shapes, options and quantisation."""

import pytest
from compiler.networks import DTYPES, Network
from support import build_model

LAYERS = ["convolution", "depthwise", "transposed_convolution", "fully_connected", "batch_matmul", "pooling"]
_NOT_IN_LITERT = {("batch_matmul", "uint8"), ("pooling", "dynamic")}


@pytest.mark.cases(1)
@pytest.mark.parametrize(
    ("layer", "kind"), [(layer, kind) for layer in LAYERS for kind in DTYPES if (layer, kind) not in _NOT_IN_LITERT]
)
def test_layer(rng, check, layer, kind):
    network = Network(rng, kind)
    check(build_model(network.graph.returns(getattr(network, layer)(network.picture(network.pick(6, 14, 24))))))


@pytest.mark.cases(1)
@pytest.mark.parametrize("kind", DTYPES)
def test_large_matrix(rng, check, kind):
    """Weights that outgrow the first cache are split in other ways."""
    network = Network(rng, kind)
    x = network.operand((network.pick(1, network.between(2, 80)), network.between(200, 2500)))
    network.channels = lambda: network.between(100, 600)
    check(build_model(network.graph.returns(network.fully_connected(x))))
