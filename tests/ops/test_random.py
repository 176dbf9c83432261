"""Random operators: their streams, distributions and seeding."""

import math

import numpy as np
import pytest
from support import Const, Graph, Output, assert_matches_litert, build_model, one_operator, run_litejit

import litejit

SHAPED = ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"]
SEEDS = {"seed": -(2**40) - 3, "seed2": 2**35 + 7}
COUNT = 40_000


@pytest.mark.parametrize("name", SHAPED)
@pytest.mark.parametrize(("shape", "seeds"), [([3, 6], SEEDS), ([1000], {"seed2": 1}), ([], SEEDS), ([0, 2], SEEDS)])
def test_seeded_streams(name, shape, seeds):
    assert_matches_litert(one_operator(name, [Const(np.int32(shape))], np.float32, **seeds), repeat=3)


def test_a_shape_given_in_the_run():
    model = one_operator("RANDOM_UNIFORM", [[1, 1]], np.float32, **SEEDS)
    assert_matches_litert(model, *([np.int32(shape)] for shape in ([2, 3], [5, 1], [2, 3])), tolerance=0)


@pytest.mark.parametrize(("dtype", "count"), [(np.int32, 7), (np.int64, 100), (np.int64, 0)])
def test_seeded_multinomial(dtype, count):
    logits = np.float32([[0, 1, 2, -1], [500, -np.inf, np.nan, 501], [-3, -3, -3, -3]])
    assert_matches_litert(one_operator("MULTINOMIAL", [logits, Const(count)], dtype, **SEEDS), repeat=3)


@pytest.mark.parametrize(
    ("name", "cdf"),
    [("RANDOM_UNIFORM", lambda x: x), ("RANDOM_STANDARD_NORMAL", lambda x: (1 + math.erf(x / math.sqrt(2))) / 2)],
)
def test_distribution(name, cdf):
    """Kolmogorov and Smirnov's statistic is below its 0.1% point, and neighbours are not correlated."""
    [samples] = run_litejit(one_operator(name, [Const([COUNT])], np.float32, seed=1))
    shares = np.array([cdf(x) for x in sorted(samples.tolist())])
    assert np.abs(shares - np.arange(COUNT) / COUNT).max() < 1.95 / math.sqrt(COUNT)
    assert abs(np.corrcoef(samples[1:], samples[:-1])[0, 1]) < 3.3 / math.sqrt(COUNT)


def test_multinomial_distribution():
    shares = np.float32([0.1, 0.6, 0.3])
    [samples] = run_litejit(one_operator("MULTINOMIAL", [np.log(shares)[None], Const(COUNT)], np.int32, seed=1))
    np.testing.assert_allclose(np.bincount(samples[0]) / COUNT, shares, atol=3.3 * 0.5 / math.sqrt(COUNT))


@pytest.mark.parametrize("name", [*SHAPED, "MULTINOMIAL"])
def test_without_seeds_each_interpreter_operator_and_call_differs(name):
    graph = Graph()
    inputs, dtype = ([Const([32])], np.float32) if name in SHAPED else ([Const([[0.0] * 9]), Const(32)], np.int32)
    model = build_model(graph.returns(graph.op(name, inputs, dtype), graph.op(name, inputs, dtype)))
    draws = set()
    for _ in range(2):
        interpreter = litejit.Interpreter(model_content=model)
        interpreter.allocate_tensors()
        for _ in range(2):
            interpreter.invoke()
            draws |= {interpreter.get_tensor(output["index"]).tobytes() for output in interpreter.get_output_details()}
    assert len(draws) == 8


@pytest.mark.parametrize(("algorithm", "size"), [("THREEFRY", 2), ("PHILOX", 2), ("DEFAULT", 3)])
@pytest.mark.parametrize(("dtype", "shape"), [(np.int32, (3, 7)), (np.uint64, (5,)), (np.uint32, (0,))])
def test_bit_generator(algorithm, size, dtype, shape):
    state = np.uint64([2**63 + 12345, 2**32 - 2, 2**50 + 9][:size])
    outputs = [Output(np.uint64, shape=[size]), Output(dtype, shape=shape)]
    assert_matches_litert(one_operator("STABLEHLO_RNG_BIT_GENERATOR", [state], outputs, algorithm=algorithm))


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "message"),
    [
        ("RANDOM_UNIFORM", [[2, -1]], np.float32, "not a shape"),
        ("RANDOM_UNIFORM", [[2**20, 2**20]], np.float32, "more than"),
        ("MULTINOMIAL", [[1.0], 2], np.int32, "batch, classes"),
        ("STABLEHLO_RNG_BIT_GENERATOR", [np.uint64([1])], [np.uint64, np.int32], "state of shape"),
    ],
)
def test_errors(name, inputs, outputs, message):
    with pytest.raises(RuntimeError, match=message):
        run_litejit(one_operator(name, inputs, outputs))
