"""Flex operators. LiteRT's wheel cannot run them, so the oracles are NumPy and LiteRT's builtins."""

import math

import numpy as np
import pytest
from support import Const, Graph, Input, assert_same, build_model, one_operator, random_array, run_litejit, run_litert
from support.control import is_static, repeat
from support.flex import encoded, flex, run_flex

from litejit.ops.flex.attributes import read_attributes

X = np.arange(-5, 19, dtype=np.float32).reshape(2, 3, 4) / 4


def test_attributes():
    attributes = {"axis": -2, "alpha": 0.25, "keep": True, "padding": "SAME", "strides": [1, 300, -1], "none": []}
    assert read_attributes(encoded("Any", **attributes)) == attributes | {"strides": (1, 300, -1), "none": ()}


@pytest.mark.parametrize("options", [b"", b"junk", encoded("Any", axis=1).replace(b"\x18\x01", b"\x18\x81")])
def test_damaged_attributes(options):
    with pytest.raises(ValueError, match="NodeDef"):
        read_attributes(options)


SPECIAL = np.float32([0.3, -2, np.inf, -np.inf, np.nan])
CASES = [
    ("AddV2", [np.float64([1e-20]), np.float64([2e-20, 1e-19])], {}, np.float64([3e-20, 1.1e-19])),
    ("Sub", [np.complex64([1j]), np.complex64([2])], {}, np.complex64([1j - 2])),
    ("RealDiv", [np.complex64([2j]), np.complex64([1j])], {}, np.complex64([2])),
    ("Square", [np.int64([-(2**20)])], {}, np.int64([2**40])),
    ("MatMul", [np.int64([[2**40, 1]]), np.int64([[3], [5]])], {}, np.int64([[3 * 2**40 + 5]])),
    ("MatMul", [np.float64(X[0]) * 1e99, np.float64(X[1].T)], {}, np.float64(X[0] @ X[1].T) * 1e99),
    ("MatMul", [X[0] * 1j, X[1].T + 0j], {}, X[0] @ X[1].T * 1j),
    ("Mean", [np.float64(X) * 1e99, Const(1)], {}, np.float64(X.mean(1)) * 1e99),
    ("Max", [np.uint32([1, 2**31, 5]), Const(0)], {}, np.uint32(2**31)),
    ("ArgMax", [np.float64([1, 1 + 1e-12, 0]), Const(0)], {}, np.int64(1)),
    ("Cumsum", [np.float64([1e99, 2e99]), Const(0)], {}, np.float64([1e99, 3e99])),
    ("Range", [np.float64(0), np.float64(2e99), np.float64(1e99)], {}, np.float64([0, 1e99])),
    ("UnsortedSegmentSum", [np.int64([2**40, 1, 2]), [0, 1, 0], Const(2)], {}, np.int64([2**40 + 2, 1])),
    ("Mul", [np.int8([100]), np.int8([2])], {}, np.int8([-56])),
    ("Erf", [SPECIAL], {}, np.float32([math.erf(x) for x in SPECIAL])),
    ("Erf", [X[:0]], {}, X[:0]),
    ("Size", [X], {}, np.int64(24)),
    ("Identity", [[b"text"]], {}, np.array([b"text"], object)),
    ("LeakyRelu", [X], {}, np.maximum(X, X / 5)),
    ("LeakyRelu", [X], {"alpha": 0.5}, np.maximum(X, X / 2)),
    ("Softmax", [X], {}, np.exp(X) / np.exp(X).sum(-1, keepdims=True)),
    ("Sum", [np.float16(X), Const(1)], {"keep_dims": True}, np.float16(X.sum(1, keepdims=True))),
    ("MatMul", [X[0], X[1]], {"transpose_a": True}, X[0].T @ X[1]),
    ("Pack", [X, -X], {"N": 2, "axis": -1}, np.stack([X, -X], -1)),
    ("ConcatV2", [X, -X, Const(-2)], {}, np.concatenate([X, -X], 1)),
    ("GatherV2", [X, [3, 0], Const(2)], {}, X[..., [3, 0]]),
    ("OneHot", [[2, 0], Const(3), 1.0, 0.0], {}, np.float32([[0, 0, 1], [1, 0, 0]])),
    ("Bitcast", [np.float16([1])], {}, np.uint16([0x3C00])),
    ("BiasAdd", [X, X[0, :, 0]], {"data_format": "NCHW"}, X + X[0, :, :1]),
    ("StridedSlice", [X, *map(Const, ([0, 1], [0, 0], [1, -2]))], {"ellipsis_mask": 1, "end_mask": 2}, X[..., 1::-2]),
]


@pytest.mark.parametrize(("name", "inputs", "attributes", "expected"), CASES, ids=[case[0] for case in CASES])
def test_operator(name, inputs, attributes, expected):
    assert_same(run_flex(name, inputs, expected.dtype, **attributes)[0], expected)


def test_conv_2d_with_channels_first_and_explicit_padding(rng):
    x, weights = random_array(rng, (1, 6, 7, 3)), random_array(rng, (4, 2, 3, 3))
    inputs = [np.pad(x, [(0, 0), (1, 2), (0, 1), (0, 0)]), Const(weights), Const(np.zeros(4, np.float32))]
    [expected] = run_litert(
        one_operator("CONV_2D", inputs, np.float32, padding="VALID", stride_h=2, dilation_w_factor=2)
    )
    attributes = {"strides": [1, 1, 2, 1], "dilations": [1, 1, 1, 2], "explicit_paddings": [0, 0, 0, 0, 1, 2, 0, 1]}
    inputs = [x.transpose(0, 3, 1, 2), Const(weights.transpose(1, 2, 3, 0))]
    [actual] = run_flex("Conv2D", inputs, padding="EXPLICIT", data_format="NCHW", **attributes)
    assert_same(actual, expected.transpose(0, 3, 1, 2))


def test_depthwise_convolution(rng):
    x, weights = random_array(rng, (1, 2, 2, 3)), random_array(rng, (2, 2, 3, 2))
    [actual] = run_flex("DepthwiseConv2dNative", [x, weights], padding="VALID", strides=[1] * 4)
    assert_same(actual, np.einsum("nyxc,yxcm->ncm", x, weights).reshape(1, 1, 1, 6))


@pytest.mark.parametrize(("name", "function"), [("MaxPool", np.max), ("AvgPool", np.mean)])
def test_pools(rng, name, function):
    x = random_array(rng, (1, 4, 3, 2))
    [actual] = run_flex(name, [x], padding="VALID", ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1])
    assert_same(actual, function(x.reshape(1, 2, 1, 6, 2), axis=3))


def reserved(graph, shape, length):
    return flex(graph, "TensorListReserve", [Const(shape), Const(length)], "VARIANT", element_dtype=np.float32)


def stacked(graph, items, dtype=np.float32):
    return flex(graph, "TensorListStack", [items, Const(-1)], dtype)


@pytest.mark.parametrize("shape", [[3, 4], [-1, 4], -1], ids=str)
def test_a_recurrent_loop_over_lists_is_static(shape):
    def step(body, counter, inputs, outputs, state):
        total = body.op("ADD", [state, flex(body, "TensorListGetItem", [inputs, counter, Const(shape)])], np.float32)
        return inputs, flex(body, "TensorListSetItem", [outputs, counter, total], "VARIANT"), total

    main = Graph()
    inputs = flex(main, "TensorListFromTensor", [X, Const(shape)], "VARIANT")
    _, outputs, _ = repeat(main, Const(2), step, inputs, reserved(main, shape, 2), Const(X[0] * 0))
    model = build_model(main.returns(stacked(main, outputs)))
    assert_same(run_litejit(model)[0], X.cumsum(0))
    assert is_static(model)


def test_a_list_that_grows_in_a_loop():
    def step(body, counter, items):
        inputs = [items, counter, body.op("CAST", [counter], np.float32)]
        return [flex(body, "TensorListSetItem", inputs, "VARIANT", resize_if_index_out_of_bounds=True)]

    main = Graph()
    [items] = repeat(main, Input(4), step, reserved(main, -1, 0))
    length = flex(main, "TensorListLength", [items], np.int32)
    outputs = run_litejit(build_model(main.returns(stacked(main, items), length)))
    assert [output.tolist() for output in outputs] == [[0, 1, 2, 3], 4]


@pytest.mark.parametrize("lengths", [[2, 2, 2], [1, 0, 5]], ids=["equal", "ragged"])
def test_split_and_concat(lengths):
    graph, rows = Graph(), X.reshape(6, 4)
    items = flex(graph, "TensorListSplit", [rows, Const(-1), Const(np.int64(lengths))], "VARIANT")
    last = flex(graph, "TensorListGetItem", [items, 2, Const(-1)])
    joined = flex(graph, "TensorListConcat", [items], [np.float32, np.int64])
    expected = rows[-lengths[2] :], rows, np.int64(lengths)
    for pair in zip(run_litejit(build_model(graph.returns(last, *joined))), expected, strict=True):
        assert_same(*pair)


def test_scatter_resize_and_gather_give_zeros_for_items_that_are_not_set():
    graph = Graph()
    items = flex(graph, "TensorListScatterV2", [X, [2, 0], Const(-1), Const(-1)], "VARIANT")
    items = flex(graph, "TensorListScatterIntoExistingList", [items, -X[:1], [3]], "VARIANT")
    items = flex(graph, "TensorListResize", [items, Const(5)], "VARIANT")
    [actual] = run_litejit(build_model(graph.returns(flex(graph, "TensorListGather", [items, [4, 3, 2, 1, 0], -1]))))
    assert_same(actual, np.stack([0 * X[0], -X[0], X[0], 0 * X[0], X[1]]))


@pytest.mark.parametrize("dtype", [np.float32, object])
def test_push_and_pop(rng, dtype):
    graph, values = Graph(), random_array(rng, (3, 2), dtype)
    items = flex(graph, "EmptyTensorList", [Const([2]), Const(-1)], "VARIANT", element_dtype=dtype)
    for value in values:
        items = flex(graph, "TensorListPushBack", [items, value], "VARIANT")
    items, last = flex(graph, "TensorListPopBack", [items, Const(-1)], ["VARIANT", dtype])
    rest, popped = run_litejit(build_model(graph.returns(stacked(graph, items, dtype), last)))
    assert (rest.tolist(), popped.tolist()) == (values[:2].tolist(), values[2].tolist())


def test_element_shape():
    graph = Graph()
    shapes = [flex(graph, "TensorListElementShape", [reserved(graph, shape, 2)], np.int32) for shape in ([3, 4], -1)]
    assert [shape.tolist() for shape in run_litejit(build_model(graph.returns(*shapes)))] == [[3, 4], -1]


@pytest.mark.parametrize(
    ("shape", "length", "name", "inputs", "message"),
    [
        ([3], 2, "TensorListGetItem", [2, -1], "index 2"),
        ([3], 2, "TensorListSetItem", [-1, X[0, :, 0]], "index -1"),
        ([3], -2, "TensorListStack", [-1], "length or index -2"),
        (-1, 2, "TensorListStack", [-1], "shape is not known"),
    ],
)
def test_list_errors(shape, length, name, inputs, message):
    graph = Graph()
    with pytest.raises(RuntimeError, match=message):
        run_litejit(build_model(graph.returns(flex(graph, name, [reserved(graph, shape, length), *inputs]))))
