"""Operators that make a tensor from a shape or a few values."""

import numpy as np
import pytest
from support import (
    Const,
    Graph,
    Sparse,
    assert_matches_litert,
    assert_same,
    build_model,
    one_operator,
    random_array,
    run_litejit,
)

from litejit import Interpreter

TYPES = [np.float32, np.int8, np.int64]


@pytest.mark.parametrize("shape", [(), (2, 0, 3)])
def test_shape_and_rank(shape):
    graph = Graph(np.ones(shape, np.float32))
    shapes = [graph.op("SHAPE", graph.inputs, dtype, out_type=dtype) for dtype in (np.int32, np.int64)]
    assert_matches_litert(build_model(graph.returns(*shapes, graph.op("RANK", graph.inputs, np.int32))))


def test_what_is_built_on_rank_is_known_before_the_run(rng):
    graph = Graph(random_array(rng, (2, 3, 4)))
    rank = graph.op("RANK", graph.inputs, np.int32)
    axes = graph.op("RANGE", [Const(0), rank, Const(1)], np.int32)
    backward = graph.op("REVERSE_V2", [axes, Const([0])], np.int32)
    interpreter = Interpreter(
        model_content=build_model(graph.returns(graph.op("TRANSPOSE", [*graph.inputs, backward], np.float32)))
    )
    interpreter.allocate_tensors()
    assert list(interpreter.get_output_details()[0]["shape"]) == [4, 3, 2]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_broadcast_args(dtype):
    assert_matches_litert(one_operator("BROADCAST_ARGS", [dtype([2, 1, 0, 1]), dtype([5, 1, 3])], dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
def test_range_is_sized_in_each_call(dtype):
    calls = [list(map(dtype, numbers)) for numbers in [(2, 11, 3), (5, -4, -2), (3, 3, 1), (0.1, 700, 1.1)]]
    assert_matches_litert(one_operator("RANGE", calls[0], dtype), *calls, tolerance=0)


def test_range_may_span_its_whole_type():
    model = one_operator("RANGE", [Const(-(2**31)), Const(2**31 - 1), Const(2**30)], np.int32)
    assert_same(run_litejit(model)[0], np.arange(-(2**31), 2**31, 2**30).astype(np.int32))


@pytest.mark.parametrize("value", [np.float32(np.nan), np.float16(2.5), np.int8(-3), np.int64(2**40), np.True_])
def test_fill(value):
    assert_matches_litert(one_operator("FILL", [Const([2, 3]), value], value.dtype))
    assert_matches_litert(one_operator("FILL", [np.int64([2, 0]), value], value.dtype))


def test_fill_with_a_string():
    [result] = run_litejit(one_operator("FILL", [Const([2, 1]), Const(b"ab")], object))
    assert result.tolist() == [[b"ab"], [b"ab"]]


@pytest.mark.parametrize("x", [np.float32([np.nan, np.inf]), np.int64([[3]]), np.ones((0, 2), np.int32)])
def test_zeros_like(x):
    assert_matches_litert(one_operator("ZEROS_LIKE", [x], x.dtype))


@pytest.mark.parametrize(
    ("on", "off", "axis", "indices"),
    [
        (np.float32(np.inf), np.float32(np.nan), -1, np.int32([[0, 3], [-1, 4]])),
        (np.int8(5), np.int8(-1), 0, np.int64([[0, 3], [2, 9]])),
        (np.True_, np.False_, 1, np.int32([[0, 3], [2, 1]])),
        (np.int64(1), np.int64(0), -1, np.int32(2)),
        (np.int32(1), np.int32(0), -1, np.int32([])),
    ],
)
def test_one_hot(on, off, axis, indices):
    assert_matches_litert(one_operator("ONE_HOT", [indices, Const(4), on, off], on.dtype, axis=axis))


def test_one_hot_does_not_wrap_a_wide_index():
    model = one_operator("ONE_HOT", [np.int64([2**32]), Const(2), Const(1), Const(0)], np.int32, axis=-1)
    assert run_litejit(model)[0].tolist() == [[0, 0]]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(2, 3, 4), (5, 2), (0, 2, 2)])
def test_diagonals(rng, dtype, shape):
    graph = Graph(random_array(rng, shape, dtype), random_array(rng, (*shape[:-2], min(shape[-2:])), dtype))
    results = graph.op("MATRIX_SET_DIAG", graph.inputs, dtype), graph.op("MATRIX_DIAG", graph.inputs[1:], dtype)
    assert_matches_litert(build_model(graph.returns(*results)), tolerance=0)


def test_a_diagonal_that_is_not_finite_stays_on_the_diagonal():
    assert_matches_litert(one_operator("MATRIX_DIAG", [np.float32([np.nan, np.inf])], np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_densify(rng, dtype):
    values = random_array(rng, (4, 6), dtype) * random_array(rng, (4, 6), bool)
    assert_same(run_litejit(one_operator("DENSIFY", [Const(values, sparse=Sparse("ds"))], dtype))[0], values, 0)


@pytest.mark.parametrize(
    ("name", "inputs", "dtype", "message"),
    [
        ("RANGE", [0, 5, 0], np.int32, "delta of 0"),
        ("RANGE", [Const(0), Const(5), Const(-1)], np.int32, "delta of -1"),
        ("RANGE", [0.0, np.nan, 1.0], np.float32, "to nan"),
        ("RANGE", [0.0, np.inf, 1.0], np.float32, "too long"),
        ("RANGE", [[0], 5, 1], np.int32, "scalars"),
        ("RANGE", [0, 5.0, 1], np.int32, "float32"),
        ("BROADCAST_ARGS", [[2], [3]], np.int32, "cannot be broadcast"),
        ("BROADCAST_ARGS", [[1], [-3]], np.int32, "negative dimension -3"),
        ("FILL", [[2, -1], 0], np.int32, "negative"),
        ("FILL", [[2], [0, 1]], np.int32, "one value"),
        ("ONE_HOT", [[1], -2, 1, 0], np.int32, "depth -2"),
        ("MATRIX_DIAG", [1], np.int32, "scalar"),
        ("MATRIX_SET_DIAG", [[[1, 2]], [1, 2]], np.int32, "does not fit"),
    ],
)
def test_bad_arguments_are_named(name, inputs, dtype, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, inputs, dtype))
