"""Flex operators that no builtin stands for, against NumPy and plain loops."""

import itertools

import numpy as np
import pytest
from support import Const, assert_same
from support.flex import run_flex

X = np.random.default_rng(0).normal(size=(2, 5, 4, 3)).astype(np.float32)
Z = X[0] + 1j * X[1]
M = X[0, :, :, 0]
EDGES = [0, 1e-9, -1e-4, 0.3, -1, 9, -30, 89, -89, 1e30, np.inf, -np.inf, np.nan]
INTS, BITS = np.int32([7, -7, 0, 100]), np.int32([2, 1, 5, 31])
NONE = np.float32([])


def pooled(function, x):
    """Windows of 3 x 2 x 2 with strides of 2, 2 and 1, and SAME padding, over [5, 4, 3]."""
    places = itertools.product((-1, 1, 3), (0, 2), (0, 1, 2))
    return np.reshape([function(x[max(d, 0) : d + 3, h : h + 2, w : w + 2]) for d, h, w in places], (1, 3, 2, 3, 1))


POOL = {"ksize": [1, 3, 2, 2, 1], "strides": [1, 2, 2, 1, 1], "padding": "SAME", "data_format": "NDHWC"}
PATCHES = {"ksizes": [1, 2, 2, 1], "strides": [1, 9, 9, 1], "rates": [1, 3, 2, 1], "padding": "VALID"}
RAMP = np.float32(10 * np.arange(3)[:, None] + np.arange(5)).reshape(1, 3, 5, 1)
CROP = [RAMP, np.float32([[0.2, 0.9, 1.5, 0.1]]), [0], Const([2, 2])]
SPLITS, ROW_IDS = {"row_partition_types": ["ROW_SPLITS"]}, {"row_partition_types": ["FIRST_DIM_SIZE", "VALUE_ROWIDS"]}
CASES = [
    ("FFT", [Z], {}, np.fft.fft(Z)),
    ("IFFT2D", [Z], {}, np.fft.ifft2(Z)),
    ("FFT3D", [Z[:0]], {}, Z[:0]),
    ("RFFT2D", [np.float64(X), Const([3, 5])], {}, np.fft.rfft2(np.float64(X), (3, 5))),
    ("RFFT3D", [X, [6, 4, 2]], {}, np.fft.rfftn(X, (6, 4, 2), (1, 2, 3))),
    ("IRFFT", [Z, Const([7])], {}, np.fft.irfft(Z, 7)),
    ("IRFFT2D", [Z, Const([4, 2])], {}, np.fft.irfft2(Z, (4, 2))),
    ("Complex", [np.float32(1), np.float32([2, -3])], {}, np.complex64([1 + 2j, 1 - 3j])),
    ("Conj", [Z], {}, Z.conj()),
    ("ConjugateTranspose", [Z, Const([2, 1, 0])], {}, Z.conj().T),
    ("Angle", [Z], {}, np.angle(Z)),
    ("Exp", [Z], {}, np.exp(Z)),
    ("Sigmoid", [Z], {}, 1 / (1 + np.exp(-Z))),
    ("Sum", [Z, Const(1)], {"keep_dims": True}, Z.sum(1, keepdims=True)),
    ("Mean", [Z, Const([0, -1])], {}, Z.mean((0, -1))),
    ("Equal", [Z, Z[0]], {}, Z[0] == Z),
    ("DivNoNan", [np.complex64([2j, 1]), np.complex64([1j, 0])], {}, np.complex64([2, 0])),
    ("BatchMatMulV2", [Z[0], Z[1]], {"adj_y": True}, Z[0] @ Z[1].conj().T),
    ("Softmax", [np.float64([1e99, 1e99])], {}, np.float64([0.5, 0.5])),
    ("LogSoftmax", [np.float64([1e99, 1e99])], {}, np.log([0.5, 0.5])),
    ("ClipByValue", [X, -0.5, 1.0], {}, X.clip(-0.5, 1)),
    ("BitwiseAnd", [INTS, BITS], {}, INTS & BITS),
    ("BitwiseOr", [INTS, BITS], {}, INTS | BITS),
    ("LeftShift", [INTS, BITS], {}, INTS << BITS),
    ("Invert", [INTS], {}, ~INTS),
    ("Roll", [X, [-3, 9, 1], Const([1, 2, -3])], {}, np.roll(X, (-2, 9), (1, 2))),
    ("MatrixBandPart", [np.float64(X), Const(1), Const(-1)], {}, np.triu(np.float64(X), -1)),
    ("MatrixBandPart", [Z, Const(-1), Const(0)], {}, np.tril(Z)),
    ("TensorScatterUpdate", [M, [[4], [0]], -M[:2]], {}, np.vstack([-M[1], M[1:4], -M[0]])),
    ("TensorScatterSub", [INTS, [[1], [1]], [2, 3]], {}, np.int32([7, -12, 0, 100])),
    ("TensorScatterMax", [INTS, [[1], [3]], [2, 3]], {}, np.int32([7, 2, 0, 100])),
    ("TensorScatterMin", [INTS, [[1], [3]], [2, 3]], {}, np.int32([7, -7, 0, 3])),
    ("Bincount", [[[1, 1], [9, 0]], Const(3), NONE], {}, np.float32([1, 2, 0])),
    ("DenseBincount", [[[1, 1], [9, 0]], 2, [[1, 2], [3, 4]]], {}, np.int32([[0, 3], [4, 0]])),
    ("DenseBincount", [[1, 1], Const(2), NONE], {"binary_output": True}, np.float32([0, 1])),
    ("Cumprod", [X, Const(1)], {}, X.cumprod(1)),
    ("Cumprod", [[2, 3, 4], Const(0)], {"exclusive": True, "reverse": True}, np.int32([12, 4, 1])),
    ("MaxPool3D", [X[:1, ..., None]], POOL, pooled(np.max, X[0])),
    ("AvgPool3D", [X[:1, ..., None]], POOL, pooled(np.mean, X[0])),
    ("ExtractImagePatches", [X], PATCHES, X[:, ::3, ::2].reshape(2, 1, 1, 12)),
    ("CropAndResize", CROP, {"extrapolation_value": -1.0}, np.float32([[[[7.6], [4.4]], [[-1], [-1]]]])),
    ("CropAndResize", CROP, {"method": "nearest"}, np.float32([[[[4], [0]], [[0], [0]]]])),
    ("RaggedTensorToTensor", [-1, INTS, 9, [0, 1, 1, 4]], SPLITS, np.int32([[7, 9, 9], [9, 9, 9], [-7, 0, 100]])),
    ("RaggedTensorToTensor", [[2, 1], INTS, 9, 3, [1, 1, 2, 2]], ROW_IDS, np.int32([[9], [7]])),
    (
        "RaggedTensorToTensor",
        [-1, INTS, 9, [0, 1, 3], [0, 1, 2, 4]],
        {"row_partition_types": ["ROW_SPLITS"] * 2},
        np.int32([[[7, 9], [9, 9]], [[-7, 9], [0, 100]]]),
    ),
]


@pytest.mark.parametrize(("name", "inputs", "attributes", "expected"), CASES, ids=[case[0] for case in CASES])
def test_operator(name, inputs, attributes, expected):
    assert_same(run_flex(name, inputs, expected.dtype, **attributes)[0], expected)


FUNCTIONS = {
    "Atan": np.arctan,
    "Cosh": np.cosh,
    "IsFinite": np.isfinite,
    "Reciprocal": np.reciprocal,
    "Selu": lambda x: 1.0507009873554805 * np.where(x < 0, 1.6732632423543772 * np.expm1(x), x),
    "Sinh": np.sinh,
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Tan": np.tan,
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_keep_their_relative_accuracy(name, dtype):
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[name](dtype(EDGES))
    [actual] = run_flex(name, [dtype(EDGES)], expected.dtype)
    np.testing.assert_allclose(actual, expected, rtol=16 * np.finfo(dtype).eps, atol=np.finfo(dtype).tiny)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ii->i", [(3, 3)]),
        ("ijk->ki", [(2, 3, 4)]),
        ("ij->", [(2, 3)]),
        ("ab,cd->da", [(2, 3), (4, 5)]),
        ("abcd,aecd->acbe", [(2, 3, 4, 5), (2, 6, 4, 5)]),
        ("...ii,...ij->j...", [(2, 1, 3, 3), (5, 3, 4)]),
        ("ij,jk->ik", [(2, 0), (0, 3)]),
    ],
)
def test_einsum(rng, equation, shapes):
    inputs = [rng.normal(size=shape).astype(np.float32) for shape in shapes]
    assert_same(run_flex("Einsum", inputs, equation=equation)[0], np.einsum(equation, *inputs))


def test_ragged_range():
    splits, numbers = run_flex("RaggedRange", [[0, 5, 3], [5, 2, 0], [2, 1, -2]], [np.int64, np.int32])
    assert (splits.tolist(), numbers.tolist()) == ([0, 3, 3, 5], [0, 2, 4, 3, 1])


@pytest.mark.parametrize(("merge", "labels"), [(True, [[0, 0, 1], [1]]), (False, [[0, 0, 0, 1], [1, 1]])])
def test_ctc_greedy_decoder(merge, labels):
    logits = np.eye(3, dtype=np.float32)[np.transpose([[0, 0, 2, 0, 1], [1, 1, 0, 0, 0]])]
    outputs = run_flex("CTCGreedyDecoder", [logits, [5, 2]], [np.int64] * 3 + [np.float32], merge_repeated=merge)
    indices = [[row, column] for row in (0, 1) for column in range(len(labels[row]))]
    assert [x.tolist() for x in outputs] == [indices, labels[0] + labels[1], [2, len(labels[0])], [[-5], [-2]]]


HUGE = 2**31 - 1
ERRORS = [
    ("IRFFT", [Z, Const([0])], {}, "must be positive"),
    ("IRFFT", [Z, Const([HUGE])], {}, "too large"),
    ("IRFFT", [Z], {}, "fft_length"),
    ("IRFFT3D", [Z[0], Const([2, 2, 2])], {}, "three axes"),
    ("Exp", [Z, Z], {}, "inputs, not 2"),
    ("Tan", [X, X], {}, "inputs, not 2"),
    ("Tan", [INTS], {}, "int32 is not supported"),
    ("Roll", [X, [1], [4]], {}, "axis 4"),
    ("TensorScatterSub", [M, [[5]], M[:1]], {}, "index 5"),
    ("TensorScatterSub", [M, [[1]], M], {}, "updates of shape"),
    ("Bincount", [[-1], 2, NONE], {}, "negative value -1"),
    ("Bincount", [[1], HUGE, NONE], {}, "too large"),
    ("Einsum", [M, M], {"equation": "ij,jk->ik"}, "does not fit"),
    ("Einsum", [M], {"equation": "ij->k"}, "new or repeated"),
    ("MaxPool3D", [X[..., None]], {"padding": "SAME"}, "ksize"),
    ("ExtractImagePatches", [X], PATCHES | {"rates": [1, 0, 1, 1]}, "must be positive"),
    ("CropAndResize", [*CROP[:2], [1], CROP[3]], {}, "index 1"),
    ("CropAndResize", [*CROP[:3], [HUGE, HUGE]], {}, "too large"),
    ("RaggedTensorToTensor", [-1, M, 0.0, [0, 3, 2]], SPLITS, "decrease"),
    ("RaggedTensorToTensor", [-1, M, 0.0, [0, 3]], SPLITS, "hold 3 values"),
    ("RaggedTensorToTensor", [[HUGE, HUGE, 4], M, 0.0, [0, 5]], SPLITS, "too large"),
    ("RaggedRange", [0, 1, 0], {}, "step of 0"),
    ("RaggedRange", [0.0, 1e30, 1.0], {}, "too large"),
    ("CTCGreedyDecoder", [X[0], [1, 2, 3, 6]], {}, "length 6"),
]


@pytest.mark.parametrize(("name", "inputs", "attributes", "message"), ERRORS, ids=[case[0] for case in ERRORS])
def test_errors(name, inputs, attributes, message):
    with pytest.raises(RuntimeError, match=message):
        run_flex(name, inputs, **attributes)
