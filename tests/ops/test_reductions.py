"""Reductions over axes, running sums, segments and windows."""

import numpy as np
import pytest
from support import (
    Const,
    Graph,
    Input,
    Output,
    assert_matches_litert,
    assert_same,
    build_model,
    one_operator,
    random_array,
    run_litejit,
)

FORMULAS = {"SUM": np.sum, "MEAN": np.mean, "REDUCE_PROD": np.prod, "REDUCE_MAX": np.max, "REDUCE_MIN": np.min}
SEGMENTS = [f"UNSORTED_SEGMENT_{name}" for name in ("SUM", "PROD", "MIN", "MAX")]
SPECIAL = np.float32([[np.nan, 1, 2], [1, 2, np.nan], [np.inf, 1, 2], [np.inf, -np.inf, 1], [-np.inf] * 3])


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize(
    ("dtype", "shape", "axes", "keep_dims"),
    [
        (np.float32, (2, 3, 5, 19), [1, -2, 1], True),
        (np.int32, (2, 1, 3, 2, 2, 3), [5, 0], False),
        (np.int64, (7,), 0, False),
        (np.float32, (), [3], True),
    ],
)
def test_plain(rng, name, dtype, shape, axes, keep_dims):
    x = random_array(rng, shape, dtype)
    assert_matches_litert(one_operator(name, [x, Const(axes)], dtype, keep_dims=keep_dims))


@pytest.mark.parametrize("name", ["REDUCE_ANY", "REDUCE_ALL", "REDUCE_MAX", "SUM"])
def test_bools(rng, name):
    assert_matches_litert(one_operator(name, [random_array(rng, (30, 2), np.bool_), Const([1])], np.bool_))


def test_axes_given_at_run_time(rng):
    x = random_array(rng, (2, 3, 4))
    calls = ([x, np.int32(axes)] for axes in ([0], [-1, 1], []))
    assert_matches_litert(one_operator("SUM", [x, np.int32([0])], np.float32), *calls)


@pytest.mark.parametrize("name", FORMULAS)
def test_nan_and_infinity(name):
    [y] = run_litejit(one_operator(name, [SPECIAL, Const([1])], np.float32))
    with np.errstate(invalid="ignore"):
        assert_same(y, FORMULAS[name](SPECIAL, axis=1))


@pytest.mark.parametrize(("name", "value"), list(zip(FORMULAS, [0, np.nan, 1, -np.inf, np.inf], strict=True)))
def test_empty_axis(name, value):
    [y] = run_litejit(one_operator(name, [np.empty((2, 0), np.float32), Const([1])], np.float32))
    assert_same(y, np.float32([value, value]))


@pytest.mark.parametrize(("name", "stored"), [("SUM", 3), ("MEAN", 3), ("REDUCE_PROD", 7)])
def test_quantized_empty_axis(name, stored):
    x = Input(np.empty((2, 0), np.int8), 0.5, -1)
    assert_same(run_litejit(one_operator(name, [x, Const([1])], Output(np.int8, 0.25, 3)))[0], np.int8([stored] * 2))


@pytest.mark.parametrize(("dtype", "zero_points"), [(np.int8, (-3, 11)), (np.uint8, (130, 100)), (np.int16, (0, 0))])
@pytest.mark.parametrize(("axes", "scale"), [([1, 2], 0.004), ([3], 0.02), ([0], 0.0031), ([], 0.013)])
def test_quantized_mean(rng, dtype, zero_points, axes, scale):
    x = Input(random_array(rng, (2, 7, 7, 40), dtype), 0.02, zero_points[0])
    assert_matches_litert(one_operator("MEAN", [x, Const(np.int32(axes))], Output(dtype, scale, zero_points[1])))


@pytest.mark.parametrize(("dtype", "zero_point"), [(np.int8, -7), (np.uint8, 125), (np.int16, 0)])
@pytest.mark.parametrize("scale", [0.07, 0.011])
def test_quantized_sum(rng, dtype, zero_point, scale):
    x = Input(random_array(rng, (200, 5), dtype), 0.02, zero_point)
    assert_matches_litert(one_operator("SUM", [x, Const([1])], Output(dtype, scale, zero_point // 2)))


def test_long_int16_mean_rounds_as_a_short_one(rng):
    x = Input(random_array(rng, (6, 70001), np.int16), 0.5)
    assert_matches_litert(one_operator("MEAN", [x, Const([1])], Output(np.int16, 0.003)))


def test_int16_mean_does_not_wrap():
    x = Input(np.int16([[30000], [-30000]]).repeat(2**17, 1), 0.5)
    assert_same(run_litejit(one_operator("MEAN", [x, Const([1])], Output(np.int16, 1.0)))[0], np.int16([15000, -15000]))


@pytest.mark.parametrize(("dtype", "scale", "zero_point"), [(np.int8, 0.012, 4), (np.int16, 0.00005, 0)])
@pytest.mark.parametrize("axes", [[0, 2], [1], [3]])
def test_quantized_product(rng, dtype, scale, zero_point, axes):
    x = Input(random_array(rng, (2, 9, 3, 1), dtype), scale, zero_point)
    output = Output(dtype, scale / 2, -zero_point)
    assert_matches_litert(one_operator("REDUCE_PROD", [x, Const(axes)], output, keep_dims=axes == [1]))


@pytest.mark.parametrize(
    ("name", "dtype"), [("REDUCE_MAX", np.int8), ("REDUCE_MIN", np.uint8), ("REDUCE_MAX", np.int16)]
)
def test_quantized_extreme(rng, name, dtype):
    x = Input(random_array(rng, (5, 70), dtype), 0.1)
    assert_matches_litert(one_operator(name, [x, Const([0])], Output(dtype, 0.1)))


@pytest.mark.parametrize(("exclusive", "reverse"), [(False, False), (False, True), (True, False), (True, True)])
@pytest.mark.parametrize(
    ("dtype", "shape", "axis"),
    [
        (np.float32, (2, 11, 3), Const(1)),
        (np.int32, (3, 9000), Const(-1)),
        (np.int64, (2, 5, 200), np.int32(1)),
        (np.float32, (9, 50, 30), Const(1)),
        (np.int32, (1, 70000), Const(0)),
    ],
)
def test_cumsum(rng, dtype, shape, axis, exclusive, reverse):
    x = random_array(rng, shape, dtype)
    assert_matches_litert(one_operator("CUMSUM", [x, axis], dtype, exclusive=exclusive, reverse=reverse))


@pytest.mark.parametrize("axis", [Const(1), np.int32(1)])
@pytest.mark.parametrize("x", [SPECIAL, SPECIAL[:, :1], SPECIAL[:, :0]])
def test_cumsum_edges(x, axis):
    assert_matches_litert(one_operator("CUMSUM", [x, axis], np.float32, exclusive=True))


@pytest.mark.parametrize("kind", [Const, Input])
@pytest.mark.parametrize(("dtype", "shape"), [(np.float32, (6, 2, 10)), (np.int32, (6,)), (np.float32, (0, 3))])
def test_segment_sum(rng, kind, dtype, shape):
    numbers = kind(np.int32([0, 0, 1, 2, 2, 2])[: shape[0]])
    assert_matches_litert(one_operator("SEGMENT_SUM", [random_array(rng, shape, dtype), numbers], dtype))


@pytest.mark.parametrize("name", SEGMENTS)
@pytest.mark.parametrize(
    ("dtype", "row"), [(np.float32, (20,)), (np.float32, ()), (np.int32, (2, 3)), (np.int32, (0,))]
)
def test_unsorted_segments(rng, name, dtype, row):
    inputs = [random_array(rng, (2, 3, *row), dtype), np.int32([[3, -1, 0], [3, 3, -5]]), Const(5)]
    assert_matches_litert(one_operator(name, inputs, dtype), tolerance=0)


@pytest.mark.parametrize("width", [1, 16])
def test_segment_maximum_keeps_nan_and_infinity(width):
    x = np.float32([[1], [np.nan], [2], [-np.inf]]).repeat(width, 1)
    [y] = run_litejit(one_operator("UNSORTED_SEGMENT_MAX", [x, np.int32([0, 0, 0, 1]), Const(3)], np.float32))
    assert_same(y, np.float32([[np.nan], [-np.inf], [np.finfo(np.float32).min]]).repeat(width, 1), tolerance=0)


def window_model(function, x, start, *window):
    inputs = [x, np.array([start], x.dtype), *(Const(np.int64(vector)) for vector in window)]
    return one_operator("REDUCE_WINDOW", inputs, x.dtype, reduce_function=function)


@pytest.mark.parametrize(
    ("function", "dtype", "start"),
    [
        ("ADD", np.float32, 0.5),
        ("ADD", np.int8, 3),
        ("MUL", np.float64, 2),
        ("MINIMUM", np.int64, -500),
        ("MAXIMUM", np.uint8, 200),
        ("ALL", np.bool_, True),
        ("ANY", np.bool_, False),
        ("ALL", np.int16, 5),
    ],
)
def test_reduce_window(rng, function, dtype, start):
    x = random_array(rng, (7, 3, 12), dtype)
    assert_matches_litert(window_model(function, x, start, [2, 1, 2], [2, 1, 3], [3, 1, 1]))


def test_window_keeps_nan():
    [y] = run_litejit(window_model("MAXIMUM", SPECIAL, -np.inf, [1, 2], [1, 1], [1, 1]))
    assert_same(y, np.maximum(SPECIAL[:, 1:], SPECIAL[:, :-1]))


def test_window_larger_than_the_input():
    assert run_litejit(window_model("ADD", SPECIAL, 0, [1, 4], [1, 1], [1, 1]))[0].shape == (5, 0)


def stablehlo_window_model(function, x, **options):
    body, main = Graph(), Graph()
    body.returns(body.op(function, [x.dtype.type(0), x.dtype.type(0)], x.dtype))
    y = main.op("STABLEHLO_REDUCE_WINDOW", [x, x.dtype.type(1)], x.dtype, body_subgraph_index=body, **options)
    return build_model(main.returns(y))


@pytest.mark.parametrize(("function", "dtype"), [("STABLEHLO_ADD", np.float32), ("MINIMUM", np.int32)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"padding": [2, 1, -1, 3], "window_strides": [2, 1]},
        {"padding": [-3, 1, 0, -2], "base_dilations": [2, 3], "window_dilations": [1, 2]},
    ],
)
def test_stablehlo_reduce_window(rng, function, dtype, options):
    x = random_array(rng, (6, 5), dtype)
    assert_matches_litert(stablehlo_window_model(function, x, window_dimensions=[2, 3], **options))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (one_operator("SUM", [SPECIAL, Const([2])], np.float32), "SUM.*axis 2"),
        (one_operator("REDUCE_ANY", [SPECIAL, Const([0])], np.float32), "float32"),
        (one_operator("REDUCE_MAX", [Input(np.int8([1]), 0.5), Const([0])], Output(np.int8, 2.0)), "scale"),
        (one_operator("MEAN", [Input(np.int8([1]), 0.5), Const([0])], np.int8), "scale"),
        (one_operator("CUMSUM", [SPECIAL, np.int32(-3)], np.float32), "CUMSUM.*axis -3"),
        (one_operator("SEGMENT_SUM", [SPECIAL, np.int32([0, 0, 1, 3, 3])], np.float32), r"\[3\]"),
        (one_operator("SEGMENT_SUM", [SPECIAL, np.int32([-1, 0, 1, 1, 1])], np.float32), r"\[-1\]"),
        (one_operator(SEGMENTS[0], [SPECIAL, np.int32([0, 9, 1, 1, 1]), Const(2)], np.float32), "segment 9"),
        (one_operator(SEGMENTS[0], [SPECIAL, np.int32([0, 1]), Const(2)], np.float32), "do not fit"),
        (window_model("ADD", SPECIAL, 0, [1, 1], [1, 0], [1, 1]), "positive"),
        (stablehlo_window_model("SUB", SPECIAL, window_dimensions=[1, 1]), "SUB is not"),
        (stablehlo_window_model("ADD", SPECIAL, window_dimensions=[1]), "rank 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors(model, message):
    with pytest.raises(RuntimeError, match=message):
        run_litejit(model)
