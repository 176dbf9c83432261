"""litejit.load."""

import numpy as np
import pytest
from support import Graph, Input, Output, assert_same, build_model, one_operator, run_litert
from support.control import assign, read
from support.models import dense

import litejit


@pytest.fixture(params=[None, "run"], ids=["tensor names", "signature"])
def difference(request):
    graph, zeros = Graph(signature=request.param), np.float32([0])
    b, a = Input(zeros, name="b"), Input(zeros, name="a")
    outputs = [graph.op(op, [b, a], Output(np.float32, name=name)) for op, name in [("SUB", "less"), ("ADD", "also")]]
    return litejit.load(build_model(graph.returns(*outputs)))


def test_inputs_by_position_and_by_name(difference):
    for outputs in difference([5], [2]), difference([5], a=[2]), difference(a=[2.0], b=np.float32([5])):
        assert [(name, y.tolist()) for name, y in outputs.items()] == [("less", [3]), ("also", [7])]


@pytest.mark.parametrize(
    ("arrays", "named"), [([], {}), ([[1]], {}), ([[1]] * 3, {}), ([[1]], {"b": [1]}), ([[1]], {"c": [1]})]
)
def test_wrong_inputs_are_named(difference, arrays, named):
    difference([1], [1])
    with pytest.raises(ValueError, match=r"takes the inputs \['b', 'a'\]"):
        difference(*arrays, **named)


def test_a_path_and_new_shapes(tmp_path, rng):
    content, weights = dense()
    (tmp_path / "model.tflite").write_bytes(content)
    model = litejit.load(tmp_path / "model.tflite")
    for rows in 1, 3, 1, 0:
        x = rng.random((rows, 8))
        assert_same(model(x), np.float32(np.maximum(x @ weights.T, 0)))
    with pytest.raises(ValueError, match=r"such as \[1, 8\], not \[8\]"):
        model(np.ones(8, np.float32))


def test_results_do_not_change_later():
    model = litejit.load(one_operator("NEG", [np.int32([1])], np.int32))
    first, second = model([1]), model([2])
    assert (first.tolist(), second.tolist()) == ([-1], [-2])


@pytest.mark.parametrize(("value", "cause"), [([0.5], "float64"), ([2**40], "cannot hold"), (["1"], "U1")])
def test_no_value_is_silently_changed(value, cause):
    with pytest.raises(ValueError, match=cause):
        litejit.load(one_operator("NEG", [np.int32([1])], np.int32))(value)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16])
def test_real_numbers_convert_as_the_operators_do(dtype, rng):
    scale, zero_point = 0.25, 3 * (dtype != np.int16)
    x = np.float32([*rng.normal(0, 40, 50), 0.125, -0.125, 0.625, 1e6, -1e6])
    [stored] = run_litert(one_operator("QUANTIZE", [x], Output(dtype, scale, zero_point)))
    tensor = Input(stored, scale=scale, zero_point=zero_point)
    [real] = run_litert(one_operator("DEQUANTIZE", [tensor], np.float32))
    identity = build_model(Graph(tensor).returns(tensor))
    assert_same(litejit.load(identity, quantize=True)(x), stored)
    assert_same(litejit.load(identity, quantize=True, dequantize=True)(stored), real, tolerance=0)
    with pytest.raises(ValueError, match="quantize=True"):
        litejit.load(identity)(x)
    with pytest.raises(ValueError, match="NaN"):
        litejit.load(identity, quantize=True)([np.nan])


def test_text():
    text = Input(np.array([b""], object))
    assert litejit.load(build_model(Graph(text).returns(text)))(["é", "b"]).tolist() == ["é".encode(), b"b"]


def test_signatures_share_variables():
    put, get = assign(Graph(signature="put"), Input(np.float32([0]))), Graph(signature="get")
    model = litejit.load(build_model(put, get.returns(read(get))))
    assert model([4]) == {}
    assert model.signature("get")().tolist() == [4]
    model.reset()
    with pytest.raises(RuntimeError, match="before it was given a value"):
        model.signature("get")()
    with pytest.raises(ValueError, match="'put'"):
        model.signature("take")
    with pytest.raises(ValueError, match="'put'"):
        model.interpreter.profile("take")


def test_wrong_sources_are_named():
    with pytest.raises(ValueError, match="path or its bytes, not None"):
        litejit.load(None)
    with pytest.raises(TypeError, match="as `model_content`"):
        litejit.Interpreter(one_operator("ABS", [np.float32([1])], np.float32))
