"""ARG_MAX, ARG_MIN, TOPK_V2 and UNIQUE."""

import numpy as np
import pytest
from support import Const, assert_matches_litert, assert_same, one_operator, random_array, run_litejit

SPECIAL = np.float32(
    [
        [np.nan, 1, 2, 2],
        [np.nan] * 4,
        [np.nan, -np.inf, np.nan, -np.inf],
        [np.inf, -0.0, 0, -0.0],
        [0, -1, np.nan, -0.0],
    ]
)


@pytest.mark.parametrize("name", ["ARG_MAX", "ARG_MIN"])
@pytest.mark.parametrize(
    ("dtype", "shape", "axis", "index_type"),
    [
        (np.float32, (3, 1001), Const(-1), np.int64),
        (np.uint8, (4, 5, 21), Const([2]), np.int32),
        (np.int8, (2, 256, 3), Const(np.int64(1)), np.int32),
        (np.int32, (70000,), Const(0), np.int32),
        (np.bool_, (3, 20), np.int32(0), np.int64),
        (np.float32, (0, 3), Const(1), np.int32),
    ],
)
def test_arg_extreme(rng, name, dtype, shape, axis, index_type):
    x = random_array(rng, shape, dtype)
    assert_matches_litert(one_operator(name, [x, axis], index_type, output_type=index_type))


@pytest.mark.parametrize("length", [255, 256, 257])
def test_last_index_fits(length):
    model = one_operator("ARG_MAX", [np.arange(length, dtype=np.int32), Const(0)], np.int32, output_type=np.int32)
    assert run_litejit(model)[0] == length - 1


@pytest.mark.parametrize("name", ["ARG_MAX", "ARG_MIN"])
def test_nan_is_passed_over(name):
    """LiteRT does so along every axis but the last, where it stops at a leading NaN."""
    [expected] = assert_matches_litert(one_operator(name, [SPECIAL.T.copy(), Const(0)], np.int32, output_type=np.int32))
    assert_same(run_litejit(one_operator(name, [SPECIAL, Const(1)], np.int32, output_type=np.int32))[0], expected)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint8, np.int16, np.int32, np.int64])
@pytest.mark.parametrize("k", [3, 150])
def test_top_k(rng, dtype, k):
    assert_matches_litert(one_operator("TOPK_V2", [random_array(rng, (2, 3, 400), dtype), Const(k)], [dtype, np.int32]))


def test_k_given_at_run_time(rng):
    x = random_array(rng, (12,))
    calls = ([x, np.int16(k)] for k in (1, 12, 0))
    assert_matches_litert(one_operator("TOPK_V2", [x, np.int16(1)], [np.float32, np.int16]), *calls)


@pytest.mark.parametrize("x", [SPECIAL, np.tile(SPECIAL, 3), SPECIAL[:0]])
def test_top_k_puts_nan_last_and_keeps_ties_in_order(x):
    values, indices = run_litejit(one_operator("TOPK_V2", [x, Const(x.shape[1])], [np.float32, np.int32]))
    order = np.argsort(-x, kind="stable")
    assert_same(indices, order.astype(np.int32))
    assert_same(values, np.take_along_axis(x, order, 1))


@pytest.mark.parametrize(
    ("dtype", "length", "index_type"),
    [(np.float32, 50, np.int32), (np.int8, 50, np.int64), (np.int64, 1, np.int32), (np.uint8, 0, np.int32)],
)
def test_unique(rng, dtype, length, index_type):
    x = rng.integers(0, 20, length).astype(dtype)
    assert_matches_litert(one_operator("UNIQUE", [x], [dtype, index_type], idx_out_type=index_type))


def test_each_nan_is_unique():
    x = np.float32([2, np.nan, np.inf, np.nan, 2, 0, -0.0])
    values, indices = run_litejit(one_operator("UNIQUE", [x], [np.float32, np.int32]))
    assert_same(values, np.float32([2, np.nan, np.inf, np.nan, 0]))
    assert indices.tolist() == [0, 1, 2, 3, 0, 4, 4]


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "message"),
    [
        ("ARG_MAX", [SPECIAL, np.int32(2)], np.int32, "axis 2"),
        ("ARG_MIN", [SPECIAL[:0], Const(0)], np.int32, "empty"),
        ("TOPK_V2", [SPECIAL, Const(5)], [np.float32, np.int32], "no 5 largest"),
        ("TOPK_V2", [np.zeros(40000, np.int8), Const(1)], [np.int8, np.int16], "40000"),
        ("UNIQUE", [SPECIAL], [np.float32, np.int32], "vector"),
    ],
)
def test_errors(name, inputs, outputs, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, inputs, outputs))
