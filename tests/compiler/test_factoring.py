"""Products that the distributive law makes cheaper."""

import pytest
from compiler.networks import Network
from support import Const, build_model

from litejit.passes import factoring


@pytest.fixture
def rewrites(monkeypatch):
    found = []
    for name in "_scale_afterwards", "_repeated_part_once":
        rule = getattr(factoring, name)
        monkeypatch.setattr(factoring, name, lambda *a, rule=rule: found.append(rule(*a)) or found[-1])
    return found


@pytest.mark.cases(1)
@pytest.mark.parametrize("kind", ["float32", "int8"])
def test_pooled_channels_join_the_bias(rng, check, rewrites, kind):
    network, size = Network(rng, kind), [int(n) for n in rng.integers(2, 9, 2)]
    x = network.operand((1, *size, network.channels()))
    pooled = network.operand((1, 1, 1, network.channels()), like=x)
    parts = [x, x][: network.pick(1, 2)]
    spread = network.op("RESIZE_BILINEAR", [pooled, Const(size)], (1, *size, pooled.shape[3]), x)
    parts.insert(network.between(0, len(parts)), spread)
    joined = network.op("CONCATENATION", parts, (1, *size, sum(part.shape[3] for part in parts)), x, axis=3)
    check(build_model(network.graph.returns(network.fully_connected(joined))))
    assert any(rewrites)


@pytest.mark.cases(1)
def test_attention_is_normalised_after_the_product(rng, check, rewrites):
    network, (heads, length) = Network(rng, "float32"), (int(n) for n in rng.integers([1, 9], 40))
    scores, values = network.operand((heads, 5, length)), network.operand((heads, length, 8))
    shares = network.op("SOFTMAX", [scores], scores.shape, beta=1.0)
    check(build_model(network.graph.returns(network.op("BATCH_MATMUL", [shares, values], (heads, 5, 8)))))
    assert any(rewrites)
