"""Casts, quantisation, and lookups in tables."""

import ml_dtypes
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
from support.elementwise import SPECIAL, every_value, quantized_input, quantized_output, side_by_side

CAST_TYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "float16", "float32", "float64"]
QUANTIZED_TYPES = [np.int8, np.uint8, np.int16]


def there_and_back(first, second, x, between):
    graph = Graph()
    return build_model(graph.returns(graph.op(second, [graph.op(first, [x], between)], np.float32)))


@pytest.mark.parametrize("dtype", [*CAST_TYPES, "complex64"])
def test_cast(rng, dtype):
    values = random_array(rng, 41, dtype)
    x = Input(values * 300 if values.dtype.kind in "fc" else values)
    targets = CAST_TYPES + ["complex64"] * (values.dtype.kind in "fc")
    assert_matches_litert(side_by_side(("CAST", [x], target) for target in targets), tolerance=0)


def test_cast_of_nan_and_infinity():
    x = Input(SPECIAL)
    assert_matches_litert(side_by_side(("CAST", [x], target) for target in CAST_TYPES), tolerance=0)


@pytest.mark.parametrize("between", [ml_dtypes.bfloat16, "INT4", "UINT4", "INT2"])
def test_cast_through_narrow_types(rng, between):
    x = random_array(rng, 41, low=-20, high=20)
    assert_matches_litert(there_and_back("CAST", "CAST", x, between), tolerance=0)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64, np.complex64])
def test_bitcast(rng, dtype):
    operators = []
    for target in map(np.dtype, [np.int8, np.uint16, np.int32, np.uint64]):
        parts = target.itemsize // np.dtype(dtype).itemsize
        operators.append(("BITCAST", [random_array(rng, (5, parts or 3), dtype)], target))
    assert_matches_litert(side_by_side(operators))


@pytest.mark.parametrize("dtype", QUANTIZED_TYPES)
def test_quantize(rng, dtype):
    x = Input(np.arange(-300, 300, dtype=np.float32).reshape(10, 3, 20) / 4)
    outputs = [Output(dtype, 0.5, 3), quantized_output(rng, dtype, 100)]
    outputs.append(Output(dtype, [0.5, 0.001, 3], [0, 5, 9], axis=1, shape=x.shape))
    assert_matches_litert(side_by_side(("QUANTIZE", [x], output) for output in outputs))


def test_quantize_saturates():
    [stored] = run_litejit(one_operator("QUANTIZE", [SPECIAL], Output(np.int8, 1.0, 5)))
    assert_same(stored, np.int8([5, -128, -128, -95, 3, 5, 7, 105, 127, 127]))


@pytest.mark.parametrize("packed", ["INT4", "UINT4"])
def test_quantize_to_4_bits(rng, packed):
    assert_matches_litert(there_and_back("QUANTIZE", "DEQUANTIZE", random_array(rng, 41), Output(packed, 0.07, 2)))


@pytest.mark.parametrize(
    ("dtype", "targets"),
    [(np.int8, QUANTIZED_TYPES), (np.uint8, QUANTIZED_TYPES), (np.int16, [np.int8, np.int16, np.int32])],
)
def test_requantize(rng, dtype, targets):
    x = quantized_input(rng, every_value(dtype), 10)
    outputs = [Output(target, x.scale * ratio) for target in targets for ratio in (1, 0.013, 0.7, 290)]
    assert_matches_litert(side_by_side(("QUANTIZE", [x], output) for output in outputs))


def test_requantize_int32(rng):
    x = quantized_input(rng, random_array(rng, 200, np.int16), 10)
    wide = Input(x.example.astype(np.int32) * 9, x.scale)
    outputs = [quantized_output(rng, target, 60) for target in (np.int8, np.int16)]
    assert_matches_litert(side_by_side(("QUANTIZE", [wide], output) for output in outputs))


def test_requantize_does_not_wrap():
    x = Input(np.int16([-32768, 3, 32767]), 1.0)
    exact, saturated = run_litejit(side_by_side(("QUANTIZE", [x], Output(np.int32, 2.0**-n)) for n in (16, 20)))
    assert_same(exact, x.example.astype(np.int32) << 16)
    assert_same(saturated, np.int32([-(2**31), 3 << 20, 2**31 - 1]))


def test_requantize_with_extreme_scales():
    stored = np.int16([-7, 0, 7])
    assert_matches_litert(one_operator("QUANTIZE", [Input(stored, 0.0)], Output(np.int16, 0.5)))
    [saturated] = run_litejit(one_operator("QUANTIZE", [Input(stored, 1.0)], Output(np.int16, 1e-30)))
    assert_same(saturated, np.int16([-32768, 0, 32767]))


def test_dequantize(rng):
    inputs = [quantized_input(rng, every_value(dtype), 10) for dtype in QUANTIZED_TYPES]
    inputs += [random_array(rng, 9, np.float16), Const(random_array(rng, 9, np.int8, -2, 1), 0.3, 1, type="INT2")]
    for kind, axis in [(Input, 0), (Input, 2), (Const, 1)]:
        inputs.append(kind(random_array(rng, (3, 3, 3), np.int8), [0.1, 0.2, 0.7], [-3, 0, 9], axis=axis))
    assert_matches_litert(side_by_side(("DEQUANTIZE", [x], np.float32) for x in inputs), tolerance=0)


def test_dequantize_blocks(rng):
    stored, scales = random_array(rng, (3, 64), np.int8, -8, 7), random_array(rng, (3, 2), np.float16, 0.1, 1)
    [real] = run_litejit(one_operator("DEQUANTIZE", [Const(stored, scales, type="INT4", block_size=32)], np.float32))
    assert_same(real, stored * scales.astype(np.float32).repeat(32, axis=1))


def test_fake_quant(rng):
    x = Input(random_array(rng, 500, low=-3, high=3))
    options = [{"min": low, "max": 1.7, "num_bits": bits} for low in (0, -0.9) for bits in (2, 8, 16)]
    assert_matches_litert(side_by_side(("FAKE_QUANT", [x], np.float32, each) for each in options), tolerance=0)


def test_fake_quant_with_a_narrow_range():
    model = one_operator("FAKE_QUANT", [SPECIAL], np.float32, min=-7, max=7, num_bits=4, narrow_range=True)
    assert_same(run_litejit(model)[0], np.float32([np.nan, -7, -7, -7, -1, 0, 2, 7, 7, 7]))


def test_numeric_verify():
    x = Input(np.int8([-4, 0, 9]), 0.5, 1)
    model = one_operator("NumericVerify", [x, np.float32([-2, 0, 4])], np.float32, tolerance=2.0, log_if_failed=True)
    assert_matches_litert(model)
    with pytest.raises(RuntimeError, match=r"NumericVerify.*off by -3"):
        run_litejit(model, [x.example, np.float32([-2, 0, 7])])


@pytest.mark.parametrize("kind", [Const, Input])
def test_table(rng, kind):
    bytes_, words = every_value(np.int8), every_value(np.int16)
    short, long = random_array(rng, 256, np.int8), random_array(rng, 513, np.int16, -16000, 16000)
    operators = [("Table", [bytes_, kind(short)], np.int8), ("Table", [words, kind(long)], np.int16)]
    looked_up, interpolated = run_litejit(side_by_side(operators))
    assert_same(looked_up, short[bytes_])
    assert_same(interpolated, np.floor(np.interp(words / 128, np.arange(-256, 257), long) + 0.5).astype(np.int16))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
def test_bucketize(dtype):
    values = np.arange(-20, 20) / 2
    x = Input((np.append(values, SPECIAL) if np.dtype(dtype).kind == "f" else values).astype(dtype))
    lists = [[0], [-3, 0.5, 0.5, 4], range(-3, 4), range(-5, 6)]
    assert_matches_litert(side_by_side(("BUCKETIZE", [x], np.int32, {"boundaries": list(each)}) for each in lists))


def test_empty():
    real, stored = Input(np.empty((0, 4), np.float32)), Input(np.empty((0, 4), np.int8), 1.0)
    operators = [(name, [real], np.int32) for name in ("CAST", "BITCAST", "BUCKETIZE")]
    operators += [("QUANTIZE", [real], Output(np.int8, 1.0)), ("DEQUANTIZE", [stored], np.float32)]
    assert {result.shape for result in run_litejit(side_by_side(operators))} == {(0, 4)}


@pytest.mark.parametrize(
    ("name", "inputs", "output", "options", "message"),
    [
        ("CAST", [np.array([b"1"], object)], np.int32, {}, "not supported"),
        ("BITCAST", [np.int8([1, 2, 3])], np.int32, {}, "must end in 4"),
        ("QUANTIZE", [np.float32([1])], np.int8, {}, "needs quantisation scales"),
        ("QUANTIZE", [np.float32([1])], Output(np.int8, [1, 2], shape=[2]), {}, "2 scales do not fit"),
        ("FAKE_QUANT", [np.float32([1])], np.float32, {"max": 1, "num_bits": 40}, "40 bits"),
        ("Table", [np.int8([1]), np.zeros(255, np.int8)], np.int8, {}, "255"),
        ("Table", [Input(np.int16([1]), 1.0, 2), np.zeros(513, np.int16)], np.int16, {}, "zero points"),
        ("BUCKETIZE", [np.float32([1])], np.int32, {"boundaries": [2, 1]}, "not sorted"),
    ],
)
def test_errors(name, inputs, output, options, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, inputs, output, **options))
