"""Arithmetic on two inputs."""

import ml_dtypes
import numpy as np
import pytest
from support import Const, Input, Output, assert_matches_litert, assert_same, one_operator, random_array, run_litejit
from support.elementwise import SPECIAL, quantized_input, quantized_output, side_by_side

ACTIVATIONS = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]
STABLEHLO = ["STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"]
FORMULAS = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "DIV": np.divide,
    "SQUARED_DIFFERENCE": lambda a, b: (a - b) ** 2,
    "MAXIMUM": np.maximum,
    "MINIMUM": np.minimum,
    "POW": np.power,
    "ATAN2": np.arctan2,
    "FLOOR_DIV": lambda a, b: np.floor(a / b),
    "FLOOR_MOD": np.mod,
}


@pytest.mark.parametrize(
    ("dtype", "names"),
    [
        (np.float32, "ADD SUB MUL DIV SQUARED_DIFFERENCE MAXIMUM MINIMUM FLOOR_DIV FLOOR_MOD"),
        (np.float16, "ADD MUL MAXIMUM MINIMUM"),
        (np.complex64, "MUL"),
        (np.int8, "MAXIMUM MINIMUM FLOOR_DIV FLOOR_MOD BITWISE_XOR RIGHT_SHIFT"),
        (np.uint8, "MAXIMUM MINIMUM BITWISE_XOR RIGHT_SHIFT"),
        (np.int16, "ADD MUL MAXIMUM MINIMUM FLOOR_DIV FLOOR_MOD BITWISE_XOR RIGHT_SHIFT"),
        (np.int32, "ADD SUB MUL DIV SQUARED_DIFFERENCE MAXIMUM MINIMUM FLOOR_DIV FLOOR_MOD BITWISE_XOR RIGHT_SHIFT"),
        (np.uint32, "MUL BITWISE_XOR RIGHT_SHIFT"),
        (np.int64, "ADD SUB MUL MAXIMUM MINIMUM FLOOR_MOD"),
    ],
)
def test_plain_types_broadcast(rng, dtype, names):
    divisors = np.array([-40, -7, -2, 1, 3, 5, 33]).astype(dtype)
    a, b = Input(random_array(rng, (3, 1, 37), dtype) * dtype(9)), Input(divisors[:, None])
    assert_matches_litert(side_by_side((name, [a, b], dtype) for name in names.split()))


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_fused_activations(rng, dtype):
    a, b = Input(random_array(rng, 50, dtype, -9, 9)), Input(random_array(rng, 50, dtype, 1, 3))
    options = [{"fused_activation_function": activation} for activation in ACTIVATIONS]
    names = ["ADD", "SUB", "MUL", "DIV"]
    assert_matches_litert(side_by_side((name, [a, b], dtype, each) for name in names for each in options))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
@pytest.mark.parametrize(("name", "span"), [("ADD", 20), ("SUB", 20), ("MUL", 40)])
def test_quantized(rng, name, span, dtype):
    a, b = (quantized_input(rng, random_array(rng, shape, dtype), 10) for shape in [(60, 1), (60, 67)])
    operators = [
        (name, [a, b], quantized_output(rng, dtype, span), {"fused_activation_function": activation})
        for activation in ACTIVATIONS
    ]
    assert_matches_litert(side_by_side(operators))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
def test_quantized_division(rng, dtype):
    a, b = (quantized_input(rng, random_array(rng, 4000, dtype), 4) for _ in range(2))
    b.example[b.example == b.zero_point] += 1
    output = quantized_output(rng, dtype, 8)
    dividend, divisor = ((x.example.astype(int) - x.zero_point) * x.scale for x in (a, b))
    kept = abs(dividend / divisor) >= output.scale  # LiteRT shifts smaller quotients by more than 31 bits.
    assert_matches_litert(one_operator("DIV", [a, b], output), [a.example[kept], b.example[kept]])


def test_quantized_division_of_extreme_sizes():
    a, b = Input(np.int8([1, -1, 0, 127]), 1.0), Input(np.int8([127, 127, 1, 1]), 1.0)
    coarse, fine = run_litejit(side_by_side(("DIV", [a, b], Output(np.int8, scale)) for scale in (1.0, 1e-9)))
    assert_same(coarse, np.int8([0, 0, 0, 127]))
    assert_same(fine, np.int8([127, -128, 0, 127]))


def test_quantized_squared_difference(rng):
    a, b = (quantized_input(rng, random_array(rng, 4000, np.int8), span) for span in (2, 5))
    assert_matches_litert(one_operator("SQUARED_DIFFERENCE", [a, b], quantized_output(rng, np.int8, 12)))


@pytest.mark.parametrize("may_shift", [True, False])
def test_int16_sums_with_power_of_two_scales(rng, may_shift):
    a, b = (Input(random_array(rng, 500, np.int16), scale) for scale in (2**-12, 2**-14))
    operators = [
        (name, inputs, Output(np.int16, 2**-12), {"pot_scale_int16": may_shift})
        for name in ("ADD", "SUB")
        for inputs in ([a, b], [b, a])
    ]
    assert_matches_litert(side_by_side(operators))


def test_int16_product_to_8_bits(rng):
    inputs = [Input(random_array(rng, 500, np.int16), 2**-15) for _ in range(2)]
    outputs = Output(np.int8, 2**-7), Output(np.uint8, 2**-7, 128)
    assert_matches_litert(side_by_side(("MUL", inputs, output) for output in outputs))


def test_large_int16_product_saturates():
    a, b = Input(np.int16([32767, -32768, 5]), 1.0), Input(np.int16([32767, 32767, 7]), 1.0)
    [product] = run_litejit(one_operator("MUL", [a, b], Output(np.int16, 0.25)))
    assert_same(product, np.int16([32767, -32768, 140]))


@pytest.mark.parametrize(("dtype", "low"), [(np.float32, 0.1), (np.int32, -5)])
def test_pow(rng, dtype, low):
    base = Input(random_array(rng, (4, 20), dtype, low, 5))
    exponents = [random_array(rng, 20, dtype, 0, 9), *(Const(np.full((1, 1, 1), n, dtype)) for n in (0, 1, 2, 2.5, 7))]
    assert_matches_litert(side_by_side(("POW", [base, exponent], dtype) for exponent in exponents))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_atan2(rng, dtype):
    assert_matches_litert(one_operator("ATAN2", [random_array(rng, (3, 19), dtype) for _ in range(2)], dtype))


def test_floor_div_does_not_round_up():
    assert_matches_litert(one_operator("FLOOR_DIV", [np.float32([1, -1]), np.float32([0.1])], np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_add_n(rng, dtype):
    assert_matches_litert(one_operator("ADD_N", [random_array(rng, (3, 7), dtype) for _ in range(5)], dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.uint64, np.bool_])
def test_stablehlo(rng, dtype):
    inputs = [Input(random_array(rng, (3, 19), dtype)) for _ in range(2)]
    names = STABLEHLO + ["STABLEHLO_AND"] * (np.dtype(dtype).kind != "f")
    assert_matches_litert(
        side_by_side((name, inputs, dtype) for name in names), resolver="BUILTIN_WITHOUT_DEFAULT_DELEGATES"
    )


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32])
def test_shift_left(rng, dtype):
    a, amounts = random_array(rng, 42, dtype), np.arange(-2, 40, dtype=dtype)
    [shifted] = run_litejit(one_operator("STABLEHLO_SHIFT_LEFT", [a, amounts], dtype))
    assert_same(shifted, np.where(amounts < 0, 0, a.astype(np.int64) << abs(amounts)).astype(dtype))


def test_bfloat16(rng):
    a, b = (random_array(rng, 40, ml_dtypes.bfloat16) for _ in range(2))
    results = run_litejit(side_by_side((name, [a, b], a.dtype) for name in ("MAXIMUM", "ATAN2")))
    assert_same(results[0], np.maximum(a, b))
    assert_same(results[1], np.arctan2(a, b), 2**-7)


def test_nan_and_infinity():
    values = SPECIAL[abs(SPECIAL) != 3e38]
    a, b = Input(values[:, None]), Input(values)
    results = run_litejit(side_by_side((name, [a, b], np.float32) for name in FORMULAS))
    for (name, formula), result in zip(FORMULAS.items(), results, strict=True):
        with np.errstate(all="ignore"):
            expected = formula(a.example, b.example)
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-30, err_msg=name)


def test_empty():
    a, b = Input(np.empty((0, 3), np.float32)), Const(np.ones(3, np.float32))
    operators = [(name, [a, b], np.float32) for name in FORMULAS]
    operators += [(name, [a, a], np.float32) for name in ["ADD_N", *STABLEHLO]]
    assert {result.shape for result in run_litejit(side_by_side(operators))} == {(0, 3)}


@pytest.mark.parametrize(
    ("name", "inputs", "output", "message"),
    [
        ("ADD", [np.float32([1, 2]), np.float32([1, 2, 3])], np.float32, "cannot be broadcast"),
        ("SUB", [np.float32([1]), np.int32([1])], np.float32, "one type"),
        ("ADD", [Input(np.int16([1]), 1.0, 3)] * 2, Output(np.int16, 1.0), "zero points"),
        ("MUL", [np.int8([1])] * 2, Output(np.int8, 1.0), "scale"),
        ("DIV", [np.int32([1, 2]), np.int32([1, 0])], np.int32, "divided by 0"),
        ("DIV", [Input(np.int8([3]), 1.0, 3)] * 2, Output(np.int8, 1.0), "division by zero"),
        ("FLOOR_DIV", [np.int32([1]), np.int32([0])], np.int32, "divided by 0"),
        ("FLOOR_MOD", [np.int64([1]), np.int64([0])], np.int64, "divided by 0"),
        ("POW", [np.int32([2]), np.int32([-3])], np.int32, "negative power -3"),
        ("ADD_N", [np.float32([1]), np.float32([1, 2])], np.float32, "one shape"),
        ("BITWISE_XOR", [np.float32([1])] * 2, np.float32, "float32 is not supported"),
        ("STABLEHLO_AND", [np.float32([1])] * 2, np.float32, "float32 is not supported"),
    ],
)
def test_errors(name, inputs, output, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, inputs, output))
