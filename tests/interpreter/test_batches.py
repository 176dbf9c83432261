"""A batch through a model that was saved for one row gives what LiteRT gives for each row."""

import numpy as np
import pytest
from support import SHARED, Const, Graph, Input, assert_same, build_model, needs_shared, random_array, run_litert
from support.control import assign

import litejit

F, ONE = np.float32, np.zeros((1, 2, 3), np.float32)
WEIGHTS = np.arange(12, dtype=F).reshape(4, 3)


def after_reshape(rest, shape=(1, 2, 3), **declared):
    graph = Graph()
    return build_model(graph.returns(rest(graph, graph.op("RESHAPE", [Input(ONE, **declared), Const(list(shape))], F))))


def assert_rows_match(content, x, tolerance=1e-5):
    outputs = litejit.load(content)(x)
    expected = zip(*(run_litert(content, [row[None]]) for row in x), strict=True)
    for actual, rows in zip(outputs.values() if isinstance(outputs, dict) else [outputs], expected, strict=True):
        assert_same(actual, np.concatenate(rows), tolerance)


INDEPENDENT = {
    "softmax": lambda g, x: g.op("SOFTMAX", [x], F, beta=1.0),
    "bias": lambda g, x: g.op("ADD", [x, Const(WEIGHTS[:2])], F),
    "product": lambda g, x: g.op("FULLY_CONNECTED", [x, Const(WEIGHTS), None], F),
    "mean": lambda g, x: g.op("MEAN", [x, Const([1])], F),
    "join": lambda g, x: g.op("CONCATENATION", [x, g.op("NEG", [x], F)], F, axis=-1),
    "pack": lambda g, x: g.op("PACK", [x, x], F, axis=1, values_count=2),
    "split": lambda g, x: g.op("SPLIT", [Const(1), x], [F, F], num_splits=2)[1],
    "pad": lambda g, x: g.op("PAD", [x, Const([[0, 0], [1, 0], [0, 2]])], F),
    "transpose": lambda g, x: g.op("TRANSPOSE", [x, Const([0, 2, 1])], F),
    "own shape": lambda g, x: g.op("RESHAPE", [x, g.op("SHAPE", [x], np.int32, out_type=np.int32)], F),
}
MIXING = {
    "mean": lambda g, x: g.op("MEAN", [x, Const([-3])], F, keep_dims=True),
    "join": lambda g, x: g.op("CONCATENATION", [x, x], F, axis=0),
    "pack": lambda g, x: g.op("PACK", [x, x], F, axis=-4, values_count=2),
    "pad": lambda g, x: g.op("PAD", [x, Const([[1, 0], [0, 0], [0, 0]])], F),
    "transpose": lambda g, x: g.op("TRANSPOSE", [x, Const([1, 0, 2])], F),
    "broadcast": lambda g, x: g.op("ADD", [x, Const(np.ones((4, 2, 3), F))], F),
    "higher rank": lambda g, x: g.op("ADD", [x, Const(np.ones((1, 1, 2, 3), F))], F),
    "softmax": lambda g, x: g.op("SOFTMAX", [g.op("RESHAPE", [x, Const([6])], F)], F, beta=1.0),
    "state": lambda g, x: assign(g, x) and x,
}


@pytest.mark.parametrize("shape", [(1, 2, 3), (1, -1, 3)])
@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows(name, shape, rng):
    assert_rows_match(after_reshape(INDEPENDENT[name], shape), random_array(rng, (4, 2, 3)))


@pytest.mark.parametrize("name", MIXING)
def test_rows_that_may_mix_are_refused(name):
    model = litejit.load(after_reshape(MIXING[name]))
    with pytest.raises(RuntimeError, match=r"RESHAPE \(node 0\).*side by side.*may mix the rows"):
        model(np.ones((4, 2, 3), F))
    assert model(ONE).size


def test_an_operator_that_is_built_for_each_row(rng):
    graph, weights = Graph(), Const(random_array(rng, (2, 2, 2, 3)))
    inputs = [Const([1, 4, 4, 2]), weights, Input(np.zeros((1, 2, 2, 3), F))]
    content = build_model(graph.returns(graph.op("TRANSPOSE_CONV", inputs, F, padding="VALID", stride_w=2, stride_h=2)))
    assert_rows_match(content, random_array(rng, (3, 2, 2, 3)))
    with pytest.raises(RuntimeError, match="at most 256"):
        litejit.load(content)(np.zeros((257, 2, 2, 3), F))


def test_a_model_with_an_open_batch_may_merge_its_rows(rng):
    model = after_reshape(lambda g, x: g.op("NEG", [x], F), (1, -1), shape_signature=[-1, 2, 3])
    x = random_array(rng, (4, 2, 3))
    assert_same(litejit.load(model)(x), -x.reshape(1, 24))


@needs_shared
@pytest.mark.parametrize(
    "name",
    ["coral_mobilenet_v1_025_128_uint8", "mlperf_tiny_kws_int8", "mediapipe_face_detection_short_range"],
)
def test_real_models(name, rng):
    content = (SHARED / f"models/{name}.tflite").read_bytes()
    [details] = litejit.Interpreter(model_content=content).get_input_details()
    assert_rows_match(content, random_array(rng, (8, *details["shape"][1:]), details["dtype"]), 1e-4)
