"""Softmax and the normalisations."""

import numpy as np
import pytest
from support import Input, Output, assert_matches_litert, assert_same, one_operator, random_array, run_litejit

PROBABILITIES = {np.int8: (1 / 256, -128), np.uint8: (1 / 256, 0), np.int16: (1 / 32768, 0)}
SPECIAL = np.float32([[np.nan, 1, 2], [1, 2, np.nan], [np.inf, 1, 2], [-np.inf, 1, 1], [-np.inf] * 3, [0, 0, 0]])


def rows_of_many_spreads(rng, dtype, length):
    return (random_array(rng, (300, length), dtype) * rng.random((300, 1)) ** 2).astype(dtype)


@pytest.mark.parametrize(("shape", "beta"), [((3, 1001), 1.0), ((2, 1, 3, 2, 5), 0.3), ((1,), 1.0), ((0, 4), 1.0)])
def test_float_softmax(rng, shape, beta):
    assert_matches_litert(one_operator("SOFTMAX", [random_array(rng, shape) * 200], np.float32, beta=beta))


def test_half_softmax(rng):
    x = random_array(rng, (4, 37), np.float16, -4, 4)
    powers = np.exp(x.astype(float))
    [y] = run_litejit(one_operator("SOFTMAX", [x], np.float16, beta=1.0))
    assert_same(y, np.float16(powers / powers.sum(1, keepdims=True)), tolerance=np.finfo(np.float16).eps)


@pytest.mark.parametrize("name", ["LOG_SOFTMAX", "L2_NORMALIZATION"])
@pytest.mark.parametrize(("shape", "size"), [((2, 3, 50), 100), ((9,), 1e-8), ((3, 0), 1)])
def test_float(rng, name, shape, size):
    assert_matches_litert(one_operator(name, [random_array(rng, shape, np.float32, -size, size)], np.float32))


@pytest.mark.parametrize(
    ("name", "options"), [("SOFTMAX", {"beta": 1.0}), ("LOG_SOFTMAX", {}), ("L2_NORMALIZATION", {})]
)
def test_nan_and_infinity(name, options):
    assert_matches_litert(one_operator(name, [SPECIAL], np.float32, **options))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize(
    ("scale", "beta", "length"), [(0.004, 1.0, 300), (0.07, 0.6, 12), (0.9, 1.0, 70), (99.0, 1.0, 2)]
)
def test_8_bit_softmax(rng, dtype, scale, beta, length):
    x = Input(rows_of_many_spreads(rng, dtype, length), scale, 5)
    assert_matches_litert(one_operator("SOFTMAX", [x], Output(dtype, *PROBABILITIES[dtype]), beta=beta))


@pytest.mark.parametrize(("dtype", "length"), [(np.uint8, 33), (np.int8, 5000)])
def test_8_bit_softmax_to_int16(rng, dtype, length):
    x = Input(random_array(rng, (9, length), dtype), 0.1)
    assert_matches_litert(one_operator("SOFTMAX", [x], Output(np.int16, 1 / 65536, -32768), beta=1.0))


@pytest.mark.parametrize(
    ("scale", "beta", "length"), [(1e-5, 1.0, 100), (2e-4, 0.7, 9), (0.01, 1.0, 3), (1e-3, 1.0, 1)]
)
def test_16_bit_softmax(rng, scale, beta, length):
    x = Input(rows_of_many_spreads(rng, np.int16, length), scale)
    assert_matches_litert(one_operator("SOFTMAX", [x], Output(np.int16, 1 / 32768), beta=beta))


@pytest.mark.parametrize(
    ("dtype", "length", "output", "stored"),
    [
        (np.int8, 1024, Output(np.int8, 1 / 256, -128), -128),
        (np.int8, 2**14, Output(np.int16, 1 / 65536, -32768), -32764),
        (np.int16, 2**18, Output(np.int16, 1 / 32768), 0),
    ],
)
def test_softmax_of_a_long_flat_row(dtype, length, output, stored):
    """The reference kernel aborts or wraps on these."""
    [y] = run_litejit(one_operator("SOFTMAX", [Input(np.ones(length, dtype), 0.01)], output, beta=1.0))
    assert set(y.tolist()) == {stored}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize(("scale", "length"), [(0.003, 500), (0.06, 10), (0.13, 40), (1.7, 3), (20.0, 2)])
def test_quantized_log_softmax(rng, dtype, scale, length):
    x = Input(rows_of_many_spreads(rng, dtype, length), scale, 9)
    assert_matches_litert(one_operator("LOG_SOFTMAX", [x], Output(dtype, 1 / 16, np.iinfo(dtype).max)))


def test_log_softmax_of_a_long_flat_row():
    model = one_operator("LOG_SOFTMAX", [Input(np.ones(30000, np.uint8), 0.1)], Output(np.uint8, 1 / 16, 255))
    assert set(run_litejit(model)[0].tolist()) == {255 - round(16 * np.log(30000))}


@pytest.mark.parametrize(("dtype", "zero_point", "middle"), [(np.int8, 0, 0), (np.int8, -128, 0), (np.uint8, 2, 128)])
@pytest.mark.parametrize("length", [2, 50])
def test_quantized_l2_normalization(rng, dtype, zero_point, middle, length):
    x = Input(rows_of_many_spreads(rng, dtype, length), 0.3, zero_point)
    assert_matches_litert(one_operator("L2_NORMALIZATION", [x], Output(dtype, 1 / 128, middle)))


def test_l2_norm_does_not_wrap():
    x = Input(np.full(40000, 127, np.int8), 1.0, -128)
    [y] = run_litejit(one_operator("L2_NORMALIZATION", [x], Output(np.int8, 1 / 128)))
    assert set(y.tolist()) == {round(128 / 200)}


@pytest.mark.parametrize(("radius", "beta"), [(0, 1.0), (2, 0.75), (40, 0.5)])
def test_local_response_normalization(rng, radius, beta):
    """The reference kernel leaves out the last element of each window."""
    options = {"radius": radius, "bias": 0.7, "alpha": 0.4, "beta": beta}
    model = one_operator("LOCAL_RESPONSE_NORMALIZATION", [random_array(rng, (2, 3, 2, 19))], np.float32, **options)
    assert_matches_litert(model, resolver="BUILTIN_WITHOUT_DEFAULT_DELEGATES")


def test_nan_stays_within_its_local_windows():
    options = {"radius": 1, "bias": 0.0, "alpha": 1.0, "beta": 0.5}
    x = np.float32([np.nan, 1, 0, 3, 4]).reshape(1, 1, 1, 5)
    [y] = run_litejit(one_operator("LOCAL_RESPONSE_NORMALIZATION", [x], np.float32, **options))
    assert_same(y.ravel(), np.float32([np.nan, np.nan, 0, 0.6, 0.8]))


@pytest.mark.parametrize(
    ("name", "x", "output"),
    [
        ("SOFTMAX", Input(np.empty((2, 0), np.int8), 0.1), Output(np.int8, 1 / 256, -128)),
        ("SOFTMAX", Input(np.empty((2, 0), np.int16), 0.1), Output(np.int16, 1 / 32768)),
        ("LOG_SOFTMAX", Input(np.empty((2, 0), np.int8), 0.1), Output(np.int8, 1 / 16, 127)),
        ("LOCAL_RESPONSE_NORMALIZATION", np.empty((2, 0), np.float32), np.float32),
    ],
)
def test_empty(name, x, output):
    assert run_litejit(one_operator(name, [x], output))[0].shape == (2, 0)


@pytest.mark.parametrize(
    ("name", "x", "output", "options", "message"),
    [
        ("SOFTMAX", np.float32(1), np.float32, {}, "rank 0"),
        ("SOFTMAX", np.int32([1]), np.int32, {}, "int32"),
        ("SOFTMAX", Input(np.int8([1]), 0.1), Output(np.int8, 1 / 256, 0), {}, "-128"),
        ("LOG_SOFTMAX", Input(np.int8([1]), 0.1), Output(np.int8, 0.5, 127), {}, "0.5"),
        ("L2_NORMALIZATION", SPECIAL, np.float32, {"fused_activation_function": "RELU"}, "RELU"),
        ("LOCAL_RESPONSE_NORMALIZATION", SPECIAL, np.float32, {"radius": -2}, "-2"),
    ],
)
def test_errors(name, x, output, options, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, [x], output, **options))
