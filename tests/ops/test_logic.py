"""Comparisons, logic and selection."""

import numpy as np
import pytest
from support import Input, Output, assert_matches_litert, assert_same, one_operator, random_array, run_litejit
from support.elementwise import SPECIAL, every_value, quantized_input, side_by_side

RELATIONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]


def comparisons(a, b, names=RELATIONS):
    return side_by_side((name, [a, b], bool) for name in names)


def assert_relates(a, b, real_a, real_b):
    for name, result in zip(RELATIONS, run_litejit(comparisons(a, b)), strict=True):
        assert_same(result, getattr(np, name.lower())(real_a, real_b), label=name)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int32, np.int64])
def test_comparisons(dtype):
    values = np.arange(-9, 10).astype(dtype)
    assert_matches_litert(comparisons(Input(values[:, None]), Input(values)))


def test_comparisons_of_nan_and_infinity():
    assert_matches_litert(comparisons(Input(SPECIAL[:, None]), Input(SPECIAL)))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("span", [0.2, 30])
def test_quantized_comparisons(rng, dtype, span):
    values = every_value(dtype)
    assert_matches_litert(comparisons(quantized_input(rng, values[:, None], span), quantized_input(rng, values, span)))


def test_quantized_int16_comparisons():
    values = np.arange(-20, 20, dtype=np.int16)
    assert_matches_litert(comparisons(Input(values[:, None], 0.001), Input(values, 0.001)))


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
@pytest.mark.parametrize("scales", [(None, None), (2, 3), (2**16, 2**17)])
def test_comparisons_use_real_values(dtype, scales):
    a, b = np.arange(-9, 10, dtype=dtype)[:, None], np.arange(-9, 10, dtype=dtype)
    assert_relates(Input(a, scales[0]), Input(b, scales[1]), a * float(scales[0] or 1), b * float(scales[1] or 1))


def test_string_equality():
    words = np.array([b"", b"a", b"ab", b"b"], object)
    assert_matches_litert(comparisons(Input(words[:, None]), Input(words), RELATIONS[:2]))


def test_bools():
    a, b = Input(np.array([[False], [True]])), Input(np.array([False, True]))
    operators = [(name, [a, b], bool) for name in ["EQUAL", "NOT_EQUAL", "LOGICAL_AND", "LOGICAL_OR"]]
    assert_matches_litert(side_by_side([*operators, ("LOGICAL_NOT", [a], bool)]))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.int64, np.bool_])
def test_select(rng, dtype):
    a, b, row = (Input(random_array(rng, shape, dtype)) for shape in [(5, 5), (5, 5), (5,)])
    operators = [("SELECT", [random_array(rng, shape, bool), a, b], dtype) for shape in [(), (5,), (5, 5)]]
    operators += [("SELECT_V2", [random_array(rng, shape, bool), a, row], dtype) for shape in [(5,), (3, 1, 1)]]
    assert_matches_litert(side_by_side(operators))


def test_select_of_single_elements_keeps_the_declared_shape():
    inputs = [np.array([True]), np.float32(1), np.float32([[2]])]
    operators = [(name, inputs, Output(np.float32, shape=[1])) for name in ("SELECT", "SELECT_V2")]
    assert_matches_litert(side_by_side(operators))


def test_select_ignores_the_nan_that_it_does_not_choose():
    assert_matches_litert(one_operator("SELECT", [np.isfinite(SPECIAL), SPECIAL, np.ones(10, np.float32)], np.float32))


def test_empty():
    x, mask = Input(np.empty((2, 0), np.float32)), Input(np.empty((2, 0), bool))
    operators = [(name, [x, x], bool) for name in RELATIONS]
    operators += [("LOGICAL_OR", [mask, mask], bool), ("SELECT", [mask, x, x], np.float32)]
    assert {result.shape for result in run_litejit(side_by_side(operators))} == {(2, 0)}


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("LESS", [np.array([b"a"], object)] * 2, "not supported"),
        ("EQUAL", [np.int32([1]), np.int64([1])], "one type"),
        ("LOGICAL_AND", [np.int32([1])] * 2, "int32 is not supported"),
        ("SELECT", [np.ones(3, bool), np.ones((2, 3), bool), np.ones((2, 3), bool)], "does not fit"),
        ("SELECT_V2", [np.int32([1]), np.ones(2, bool), np.ones(2, bool)], "int32 is not supported"),
    ],
)
def test_errors(name, inputs, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, inputs, bool))
