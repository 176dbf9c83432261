import numpy as np
import pytest
from support import Const, assert_matches_litert, assert_same, one_operator, run_litejit
from support.layers import KINDS, layer_operands, zeros

# The input's size, the window, the strides, the padding and the output's size.
OVERLAPPING = (4, 5), (3, 4), (2, 3), "SAME", (8, 13)
WITH_GAPS = (3, 4), (2, 1), (3, 2), "VALID", (10, 7)
OTHERS = [
    ((4, 4), (3, 3), (1, 1), "SAME", (4, 4)),
    ((4, 4), (2, 2), (2, 2), "VALID", (8, 8)),
    ((1, 3), (5, 4), (4, 2), "SAME", (2, 6)),
    ((2, 2), (3, 3), (2, 1), "VALID", (6, 4)),
]


def transposed(rng, kind, geometry, shape_as=Const, **options):
    size, window, (stride_h, stride_w), padding, result = geometry
    x, weights, bias, output = layer_operands(rng, kind, (2, *size, 3), (5, *window, 3))
    inputs = [shape_as([2, *result, 5]), weights, x, bias]
    options |= KINDS[kind].options
    return one_operator(
        "TRANSPOSE_CONV", inputs, output, stride_h=stride_h, stride_w=stride_w, padding=padding, **options
    )


@pytest.mark.parametrize("geometry", [OVERLAPPING, WITH_GAPS])
@pytest.mark.parametrize(
    "kind", ["float32", "int8 per channel", "uint8", "16x8", "16x8 with int32 bias", "dynamic", "dynamic per channel"]
)
def test_types(rng, kind, geometry):
    assert_matches_litert(transposed(rng, kind, geometry, fused_activation_function="RELU"))


@pytest.mark.parametrize("geometry", OTHERS)
def test_geometry(rng, geometry):
    assert_matches_litert(transposed(rng, "float32", geometry))


def test_shape_given_at_run_time(rng):
    assert_matches_litert(transposed(rng, "int8", OVERLAPPING, shape_as=np.int32))


@pytest.mark.parametrize(
    ("padding", "steps", "dilations", "result"),
    [
        ("SAME", (2, 1, 2), (1, 1, 1), (6, 2, 5)),
        ("SAME", (2, 3, 1), (2, 2, 3), (5, 6, 3)),
        ("VALID", (1, 2, 4), (2, 3, 2), (5, 9, 13)),
    ],
)
def test_conv_3d_transpose(rng, padding, steps, dilations, result):
    x, weights, bias, output = layer_operands(rng, "float32", (2, 3, 2, 3, 2), (2, 3, 3, 4, 2), 3)
    options = {f"stride_{axis}": step for axis, step in zip("dhw", steps, strict=True)}
    options |= {f"dilation_{axis}_factor": gap for axis, gap in zip("dhw", dilations, strict=True)}
    inputs = [Const([2, *result, 4]), weights, x, bias]
    assert_matches_litert(one_operator("CONV_3D_TRANSPOSE", inputs, output, padding=padding, **options))


def test_nan_and_infinity_stay_in_their_windows():
    inputs = [Const([1, 1, 7, 1]), Const(zeros(1, 1, 3, 1) + 1), np.float32([np.nan, 1, np.inf]).reshape(1, 1, 3, 1)]
    [y] = run_litejit(one_operator("TRANSPOSE_CONV", inputs, np.float32, padding="VALID", stride_w=2))
    assert_same(y.ravel(), np.float32([np.nan] * 3 + [1] + [np.inf] * 3))


@pytest.mark.parametrize(("x", "result"), [((0, 2, 2, 1), (0, 2, 2, 3)), ((1, 0, 2, 1), (1, 0, 2, 3))])
def test_empty(x, result):
    inputs = [Const(list(result)), Const(zeros(3, 2, 2, 1)), zeros(*x)]
    assert run_litejit(one_operator("TRANSPOSE_CONV", inputs, np.float32, padding="SAME"))[0].shape == result


@pytest.mark.parametrize("shape", [[1, 9, 2, 3], [2, 2, 2, 3], [1, 2, 2, 4], [1, -2, 2, 3], [2, 2]])
def test_output_shape_that_does_not_fit(shape):
    inputs = [np.int32(shape), Const(zeros(3, 2, 2, 1)), zeros(1, 2, 2, 1)]
    with pytest.raises(RuntimeError, match=r"TRANSPOSE_CONV.*shape"):
        run_litejit(one_operator("TRANSPOSE_CONV", inputs, np.float32, padding="SAME"))
