"""Mathematical and activation functions of one input."""

import math

import numpy as np
import pytest
from support import (
    Const,
    Input,
    Output,
    assert_matches_litert,
    assert_same,
    one_operator,
    random_array,
    run_litejit,
    run_litert,
)
from support.elementwise import SPECIAL, every_value, quantized_input, quantized_output, side_by_side

FORMULAS = {
    "ABS": np.abs,
    "NEG": np.negative,
    "SIGN": np.sign,
    "SQUARE": np.square,
    "CEIL": np.ceil,
    "FLOOR": np.floor,
    "ROUND": np.rint,
    "SIN": np.sin,
    "COS": np.cos,
    "EXP": np.exp,
    "LOG": np.log,
    "SQRT": np.sqrt,
    "RSQRT": lambda x: 1 / np.sqrt(x),
    "RELU": lambda x: np.maximum(x, 0),
    "RELU6": lambda x: np.clip(x, 0, 6),
    "RELU_0_TO_1": lambda x: np.clip(x, 0, 1),
    "RELU_N1_TO_1": lambda x: np.clip(x, -1, 1),
    "LOGISTIC": lambda x: 1 / (1 + np.exp(-x)),
    "TANH": np.tanh,
    "ELU": lambda x: np.where(x < 0, np.expm1(x), x),
    "GELU": lambda x: np.where(x < -40, 0, x / 2 * np.vectorize(math.erfc)(-x / 2**0.5)),
    "HARD_SWISH": lambda x: np.where(x < -3, 0, x * np.minimum(x / 6 + 0.5, 1)),
}
RECTIFIERS = "RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1"


@pytest.mark.parametrize(
    ("dtype", "names"),
    [
        (np.float32, " ".join(FORMULAS)),
        (np.float16, "NEG FLOOR ROUND SIN COS LOGISTIC TANH GELU"),
        (np.float64, "SIGN"),
        (np.int16, "ABS NEG"),
        (np.int32, "ABS NEG SIGN"),
        (np.int64, "NEG"),
    ],
)
def test_plain_types(dtype, names):
    x = Input((np.arange(-128, 128) / 16).astype(dtype).reshape(2, 4, 32))
    model = side_by_side((name, [x], dtype) for name in names.split())
    assert_matches_litert(model, tolerance=1e-3 if dtype == np.float16 else 1e-5)


def test_nan_and_infinity():
    x = Input(SPECIAL)
    results = run_litejit(side_by_side((name, [x], np.float32) for name in FORMULAS))
    for (name, formula), result in zip(FORMULAS.items(), results, strict=True):
        with np.errstate(all="ignore"):
            expected = formula(SPECIAL.astype(np.float64)).astype(np.float32)
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-6, err_msg=name)


def test_empty():
    x = Input(np.empty((3, 0), np.float32))
    operators = [(name, [x], np.float32) for name in [*FORMULAS, "LEAKY_RELU"]] + [("PRELU", [x, x], np.float32)]
    assert {result.shape for result in run_litejit(side_by_side(operators))} == {(3, 0)}


def test_elu_of_tiny_values():
    x = -np.logspace(-9, 0, 100, dtype=np.float32)
    np.testing.assert_allclose(run_litejit(one_operator("ELU", [x], np.float32))[0], np.expm1(x), rtol=1e-5)


def test_float_options(rng):
    x = Input(np.append(random_array(rng, 57, low=-6, high=6), np.float32([np.nan, np.inf, 0])).reshape(3, 4, 5))
    operators = [("LEAKY_RELU", [x], np.float32, {"alpha": alpha}) for alpha in (0.2, -0.5, 3)]
    operators += [("PRELU", [x, Const(random_array(rng, shape))], np.float32) for shape in [(5,), (3, 1, 1)]]
    assert_matches_litert(side_by_side([*operators, ("GELU", [x], np.float32, {"approximate": True})]))


@pytest.mark.parametrize("span", [0.5, 6, 40])
@pytest.mark.parametrize(
    ("dtype", "names"),
    [
        (np.int8, f"{RECTIFIERS} ABS EXP LOG TANH ELU GELU HARD_SWISH"),
        (np.uint8, f"{RECTIFIERS} TANH GELU HARD_SWISH"),
        (np.int16, "RELU RELU6 ABS EXP LOG"),
    ],
)
def test_every_quantized_value(rng, dtype, names, span):
    x = quantized_input(rng, every_value(dtype), span)
    cases = [(name, {}) for name in names.split()] + [("GELU", {"approximate": True})] * ("GELU" in names)
    cases += [("LEAKY_RELU", {"alpha": alpha}) for alpha in (0.1, -0.7)]
    assert_matches_litert(side_by_side((name, [x], quantized_output(rng, dtype, span), each) for name, each in cases))


@pytest.mark.parametrize("approximate", [False, True])
def test_int16_gelu(rng, approximate):
    """The last bit of the C library's erfc and tanh can move one of LiteRT's entries, which serves 256 inputs."""
    x = quantized_input(rng, every_value(np.int16), 8)
    model = one_operator("GELU", [x], quantized_output(rng, np.int16, 8), approximate=approximate)
    assert abs(run_litejit(model)[0].astype(int) - run_litert(model)[0]).sum() <= 256


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_8_bit_logistic(rng, dtype):
    x = quantized_input(rng, every_value(dtype), 12)
    assert_matches_litert(one_operator("LOGISTIC", [x], Output(dtype, 1 / 256, np.iinfo(dtype).min)))


@pytest.mark.parametrize("scale", [2**-12, 2**-11, 1.0003 * 2**-11, 2**-15, 7e-4, 3.0])
def test_int16_logistic_and_tanh(scale):
    x = Input(every_value(np.int16), scale)
    assert_matches_litert(side_by_side((name, [x], Output(np.int16, 2**-15)) for name in ("LOGISTIC", "TANH")))


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
def test_quantized_roots(rng, dtype):
    x = quantized_input(rng, every_value(dtype), 8)
    x.example = np.maximum(x.example, x.zero_point)
    assert_matches_litert(side_by_side((name, [x], quantized_output(rng, dtype, 6)) for name in ("SQRT", "RSQRT")))


def test_quantized_exp_saturates():
    [result] = run_litejit(one_operator("EXP", [Input(np.int8([-100, 0, 30, 127]), 1.0)], Output(np.int8, 0.5)))
    assert_same(result, np.int8([0, 2, 127, 127]))


@pytest.mark.parametrize(("dtype", "slope_type"), [(np.int8, np.int8), (np.uint8, np.uint8), (np.int16, np.int8)])
def test_quantized_prelu(rng, dtype, slope_type):
    x = quantized_input(rng, random_array(rng, (100, 19), dtype), 8)
    alpha = quantized_input(rng, random_array(rng, 19, slope_type), 2)
    assert_matches_litert(one_operator("PRELU", [x, alpha], quantized_output(rng, dtype, 8)))


@pytest.mark.parametrize(("dtype", "part"), [(np.complex64, np.float32), (np.complex128, np.float64)])
def test_complex(rng, dtype, part):
    x = Input(random_array(rng, (3, 5), dtype))
    assert_matches_litert(side_by_side((name, [x], part) for name in ("REAL", "IMAG", "COMPLEX_ABS")))


@pytest.mark.parametrize(
    ("name", "inputs", "output", "message"),
    [
        ("SIN", [np.int32([1])], np.int32, "int32 is not supported"),
        ("REAL", [np.float32([1])], np.float32, "float32 is not supported"),
        ("SQRT", [Input(np.int8([5, 2]), 1.0, 3)], Output(np.int8, 1.0), "2 is negative"),
        ("RSQRT", [Input(np.int16([-4]), 1.0)], Output(np.int16, 1.0), "-4 is negative"),
        ("RELU", [Input(np.int8([1]), 1.0)], np.int8, "scale"),
        ("TANH", [Input(np.int16([1]), 1.0)], Output(np.int16, 0.5), "1/32768"),
        ("HARD_SWISH", [Input(np.int8([1]), 1.0)], Output(np.int8, 0.001), "128 times"),
        ("PRELU", [np.float32([1]), np.float32([1, 2])], np.float32, "do not fit"),
    ],
)
def test_errors(name, inputs, output, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, inputs, output))
