"""The models that the support builds mean to LiteRT what they say, and its comparison can fail."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from support import (
    Const,
    Graph,
    Input,
    Output,
    Variable,
    assert_same,
    build_model,
    one_operator,
    random_array,
    run_litert,
)
from support.options import members, table_of


def test_options_and_resizing():
    model = one_operator("ADD", [np.float32([1, -5]), Const(2.0)], np.float32, fused_activation_function="RELU")
    assert run_litert(model)[0].tolist() == [3, 0]
    assert run_litert(model, [np.float32([[4], [5]])], resolver="BUILTIN")[0].tolist() == [[6], [7]]


def test_per_channel_int4_weights_and_an_absent_bias():
    weights = Const([[1, -2], [-7, 7]], [1.0, 2.0], type="INT4")
    model = one_operator("FULLY_CONNECTED", [Input(np.int8([[5, 9]]), 0.5, 1), weights, None], Output(np.int8, 1.0, 3))
    assert run_litert(model)[0].tolist() == [[-6 + 3, 28 + 3]]


def test_blockwise_weights(rng):
    values, scales = random_array(rng, (3, 64), np.int8, -8, 7), np.float32([[1, 2], [0.5, 4], [8, 0.25]])
    table = Const(values, scales, type="INT4", block_size=32)
    [rows] = run_litert(one_operator("EMBEDDING_LOOKUP", [np.int32([0, 1, 2]), table], np.float32))
    assert_same(rows, values * scales.repeat(32, axis=1))


def test_strings_and_empty_outputs():
    model = one_operator("GATHER", [Const([b"a", b"", "é"]), np.int32([2, 1])], "STRING")
    assert run_litert(model)[0].tolist() == ["é".encode(), b""]
    assert run_litert(one_operator("RANGE", [3, 3, 1], np.int32))[0].shape == (0,)


def test_variable_tensor():
    inputs = [np.float32([[2]]), Const([[3.0]]), Const([[1.0]]), Const([1.0]), Variable((1, 1))]
    assert run_litert(one_operator("RNN", inputs, np.float32))[0].tolist() == [[7]]


def test_subgraphs_and_signatures():
    x = Input([1.0, -2.0], name="x")
    negate, keep, main = Graph(), Graph(x), Graph(signature="choose")
    negate.returns(negate.op("NEG", [x], np.float32))
    keep.returns(keep.op("ABS", [x], np.float32))
    y = main.op("IF", [np.array([True]), x], np.float32, then_subgraph_index=negate, else_subgraph_index=keep)
    model = build_model(main.returns(y))
    assert run_litert(model, signature="choose")["output0"].tolist() == [-1, 2]
    assert run_litert(model, [np.array([False]), x.example])[0].tolist() == [1, 2]


def test_custom_options():
    options = {"window_size": 8, "stride": 4, "magnitude_squared": True}
    model = one_operator("AudioSpectrogram", [np.ones((16, 1), np.float32)], np.float32, **options)
    assert run_litert(model, resolver="BUILTIN")[0].shape == (1, 3, 5)


def test_every_options_table_belongs_to_an_operator():
    tables = {*members(schema.BuiltinOptions), *members(schema.BuiltinOptions2)} - {"NONE"}
    assert tables == set(map(table_of, members(schema.BuiltinOperator))) - {None}


@pytest.mark.parametrize("name", ["ADD", "TANH"])
def test_misspelt_option_is_refused(name):
    with pytest.raises(TypeError, match="activation"):
        one_operator(name, [1.0], np.float32, activation="RELU")


@pytest.mark.parametrize("dtype", [np.float16, np.complex64, np.int8, np.uint32, np.int64, np.bool_, object])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_random_array(rng, shape, dtype):
    array = random_array(rng, shape, dtype)
    assert (type(array), array.shape, array.dtype) == (np.ndarray, shape, dtype)


def test_close_floats_are_the_same():
    assert_same(np.float32([100, 0.0009, np.nan, np.inf]), np.float32([100, 0, np.nan, np.inf]))


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([100, 0.002, np.inf], [100, 0, np.inf]),
        ([np.nan], [1.0]),
        ([-np.inf], [np.inf]),
        ([10**9 + 1], [10**9]),
        ([1.0], [[1.0]]),
        (np.int8([1]), np.uint8([1])),
        (np.array([b"a"], object), np.array([b"b"], object)),
    ],
)
def test_differences_are_caught(actual, expected):
    with pytest.raises(AssertionError):
        assert_same(actual, expected)
