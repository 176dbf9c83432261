import numpy as np
import pytest
from support import Const, Input, Output, assert_matches_litert, assert_same, one_operator, random_array, run_litejit
from support.layers import KINDS, layer_operands, zeros

COMMON = ["float32", "int8", "int8 per channel", "uint8", "16x8", "int8 with int4", "dynamic per channel"]
WINDOWS = [
    {"padding": "SAME", "stride_h": 2, "stride_w": 3, "fused_activation_function": "RELU6"},
    {"padding": "VALID", "dilation_h_factor": 2, "dilation_w_factor": 3},
]


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("kind", [*COMMON, "16x8 with int32 bias", "dynamic", "dynamic with int4"])
def test_conv_2d(rng, kind, window):
    *inputs, output = layer_operands(rng, kind, (2, 9, 10, 5), (7, 3, 2, 5))
    assert_matches_litert(one_operator("CONV_2D", inputs, output, **window, **KINDS[kind].options))


@pytest.mark.parametrize("weights", [(9, 3, 3, 2), (6, 3, 3, 1)])
@pytest.mark.parametrize("kind", ["float32", "int8 per channel", "uint8", "16x8", "dynamic per channel"])
def test_grouped(rng, kind, weights):
    *inputs, output = layer_operands(rng, kind, (2, 6, 5, 6), weights)
    assert_matches_litert(one_operator("CONV_2D", inputs, output, padding="SAME", dilation_h_factor=2))


@pytest.mark.parametrize(("channels", "multiplier", "window"), [(5, 1, 0), (1, 4, 1), (3, 2, 0)])
@pytest.mark.parametrize("kind", COMMON)
def test_depthwise(rng, kind, channels, multiplier, window):
    *inputs, output = layer_operands(rng, kind, (2, 9, 10, channels), (1, 3, 2, channels * multiplier), 3)
    model = one_operator("DEPTHWISE_CONV_2D", inputs, output, depth_multiplier=multiplier, **WINDOWS[window])
    assert_matches_litert(model)


@pytest.mark.parametrize(
    ("name", "shape", "axis"), [("CONV_2D", (3, 2, 2, 4), 0), ("DEPTHWISE_CONV_2D", (1, 2, 2, 4), 3)]
)
@pytest.mark.parametrize("kind", ["float32", "int8 per channel", "16x8", "dynamic per channel"])
def test_weights_that_change_between_calls(rng, kind, name, shape, axis):
    x, weights, bias, output = layer_operands(rng, kind, (1, 5, 5, 4), shape, axis, Input)
    options = {"depth_multiplier": 1} if axis else {}
    model = one_operator(name, [x, weights, bias], output, padding="SAME", **options)
    assert_matches_litert(model, None, [x.example, -weights.example])


def test_two_step_rounding_of_sums_that_could_pass_int32(rng):
    *inputs, output = layer_operands(rng, "16x8 with int32 bias", (1, 9, 9, 8), (16, 3, 3, 8), weights_as=Input)
    assert_matches_litert(one_operator("CONV_2D", inputs, output, quantized_bias_type=np.int32))


@pytest.mark.parametrize(
    ("dtype", "bias", "depth"), [(np.int16, np.int32, 2048), (np.int16, np.int64, 2048), (np.int8, np.int32, 2**18)]
)
def test_sums_do_not_wrap(dtype, bias, depth):
    lowest = np.iinfo(dtype).min
    weights = Const(np.int8([-100, 100]).repeat(depth).reshape(2, 1, 1, depth), 1.0)
    inputs = [Input(np.full((1, 1, 1, depth), lowest, dtype), 1.0), weights, Const(np.zeros(2, bias), 1.0)]
    [y] = run_litejit(one_operator("CONV_2D", inputs, Output(dtype, -lowest * depth)))
    assert y.ravel().tolist() == [100, -100]


@pytest.mark.parametrize("has_bias", [False, True])
@pytest.mark.parametrize("window", WINDOWS)
def test_conv_3d(rng, window, has_bias):
    *inputs, output = layer_operands(rng, "float32", (2, 7, 6, 8, 3), (2, 3, 2, 3, 5), 4)
    assert_matches_litert(
        one_operator("CONV_3D", inputs[: 2 + has_bias], output, stride_d=2, dilation_d_factor=2, **window)
    )


@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D"])
def test_nan_and_infinity_stay_in_their_windows(name):
    x = np.float32([np.nan, 1, 2, np.inf, 3, -np.inf]).reshape(1, 1, 6, 1)
    inputs = [x, Const(np.ones((1, 1, 2, 1), np.float32))]
    [y] = run_litejit(one_operator(name, inputs, np.float32, padding="VALID", fused_activation_function="RELU"))
    assert_same(y.ravel(), np.float32([np.nan, 3, np.inf, np.inf, 0]))


@pytest.mark.parametrize(
    ("name", "x", "weights", "padding", "result"),
    [
        ("CONV_2D", (0, 4, 4, 2), (3, 2, 2, 2), "SAME", (0, 4, 4, 3)),
        ("CONV_2D", (1, 0, 4, 2), (3, 2, 2, 2), "SAME", (1, 0, 4, 3)),
        ("CONV_2D", (1, 2, 4, 2), (3, 3, 3, 2), "VALID", (1, 0, 2, 3)),
        ("CONV_2D", (1, 2, 2, 0), (3, 1, 1, 0), "VALID", (1, 2, 2, 3)),
        ("DEPTHWISE_CONV_2D", (0, 4, 4, 2), (1, 2, 2, 4), "SAME", (0, 4, 4, 4)),
        ("CONV_3D", (0, 3, 3, 3, 2), (2, 2, 2, 2, 4), "VALID", (0, 2, 2, 2, 4)),
    ],
)
def test_empty(name, x, weights, padding, result):
    [y] = run_litejit(one_operator(name, [zeros(*x), Const(zeros(*weights))], np.float32, padding=padding))
    assert_same(y, zeros(*result))


@pytest.mark.parametrize(
    ("name", "inputs", "options", "message"),
    [
        ("CONV_2D", [zeros(4, 4, 2), zeros(1, 1, 1, 2)], {}, "rank 4"),
        ("CONV_2D", [zeros(1, 4, 4, 3), zeros(2, 1, 1, 2)], {}, "3 input channels"),
        ("CONV_2D", [zeros(1, 4, 4, 4), zeros(3, 1, 1, 2)], {}, "4 input channels"),
        ("CONV_2D", [zeros(1, 4, 4, 2), zeros(2, 1, 1, 2), zeros(3)], {}, r"bias of shape \[3\]"),
        ("CONV_2D", [zeros(1, 4, 4, 2), zeros(2, 1, 1, 2)], {"stride_h": 0}, r"strides .* \[0, 1\]"),
        ("CONV_2D", [zeros(1, 4, 4, 2), np.zeros((2, 1, 1, 2), np.int8)], {}, "no scale"),
        ("DEPTHWISE_CONV_2D", [zeros(1, 4, 4, 2), zeros(1, 1, 1, 3)], {}, "2 input channels"),
        ("CONV_3D", [zeros(1, 2, 2, 2, 2), zeros(1, 1, 1, 3, 1)], {}, "do not fit"),
    ],
)
def test_errors(name, inputs, options, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, inputs, np.float32, **options))


def test_dynamic_range_of_zeros_and_of_one_sign(rng):
    x, weights, bias, output = layer_operands(rng, "dynamic per channel", (3, 4, 4, 2), (3, 3, 3, 2))
    batch = random_array(rng, x.shape, low=0.5) * np.float32([0, 1, -1]).reshape(3, 1, 1, 1)
    assert_matches_litert(one_operator("CONV_2D", [x, weights, bias], output, padding="SAME"), [batch])
