"""Subgraphs that run in stages, because a shape depends on data."""

import numpy as np
import pytest
from support import Const, Graph, Input, assert_matches_litert, assert_same, build_model, run_litejit
from support.control import is_static, repeat

import litejit

X = np.float32([1, -2, 3, -4])
CALLS = [[x] for x in (X, -X - 2, abs(X), -abs(X), X, X[:3])]


def positives(graph, x):
    places = graph.op("WHERE", [graph.op("GREATER", [x, Const(0.0)], np.bool_)], np.int64)
    return graph.op("GATHER", [x, graph.op("RESHAPE", [places, Const([-1])], np.int64)], np.float32)


def test_shapes_follow_the_data():
    graph = Graph()
    model = build_model(graph.returns(graph.op("NEG", [positives(graph, Input(X))], np.float32)))
    assert_matches_litert(model, *CALLS)
    assert not is_static(model)


def test_outputs_of_every_stage_with_an_input_and_a_constant():
    graph, x = Graph(), Input(X)
    early = graph.op("NEG", [x], np.float32)
    first = positives(graph, x)
    second = positives(graph, graph.op("SUB", [first, Const(2.0)], np.float32))
    late = graph.op("CONCATENATION", [early, second, x, first], np.float32)
    assert_matches_litert(build_model(graph.returns(early, first, second, late, x, Const(X))), *CALLS)


def test_a_folded_shape_reaches_a_later_stage():
    """The last stage has equal inputs in each call, and differs only in a constant from the stage before."""
    graph = Graph()
    length = graph.op("SHAPE", [positives(graph, Input(X))], np.int32, out_type=np.int32)
    steps = graph.op("RANGE", [Const(0), Input(2), Const(1)], np.int32)
    model = build_model(graph.returns(graph.op("ADD", [steps, length], np.int32)))
    assert_matches_litert(model, *([x, np.int32(2)] for [x] in CALLS))


def test_more_shapes_than_are_kept(monkeypatch):
    monkeypatch.setattr("litejit.runtime.runner.MAX_STAGES", 2)
    graph = Graph()
    steps = graph.op("RANGE", [Const(0), Input(1), Const(1)], np.int32)
    model = build_model(graph.returns(graph.op("MUL", [steps, steps], np.int32)))
    assert_matches_litert(model, *([np.int32(n)] for n in (1, 2, 3, 4)), repeat=2)


def test_stages_inside_a_loop():
    main = Graph()

    def step(body, _, x):
        return [positives(body, body.op("SUB", [x, Const(1.0)], np.float32))]

    model = build_model(main.returns(*repeat(main, Input(2), step, Input(X))))
    assert_same(run_litejit(model, [np.int32(2), np.float32([1, 5, 2, 3])])[0], np.float32([3, 1]))


def test_a_call_after_a_failed_one_works():
    graph = Graph(signature="count")
    steps = graph.op("RANGE", [Const(0), Const(4), Input(1, name="delta")], np.int32)
    model = build_model(graph.returns(graph.op("NEG", [steps], np.int32)))
    count = litejit.Interpreter(model_content=model).get_signature_runner()
    with pytest.raises(RuntimeError, match=r"RANGE \(node 0\)"):
        count(delta=np.int32(0))
    assert count(delta=np.int32(2))["output0"].tolist() == [0, -2]


def test_a_scalar_string_keeps_its_trailing_zero_bytes():
    graph, text = Graph(), np.array(b"\x08\x00")
    assert_matches_litert(build_model(graph.returns(graph.op("RESHAPE", [Input(text), Const([1])], "STRING"))))


def test_a_long_chain_of_shapes_that_depend_on_data():
    graph, x = Graph(), np.int32([3, 1, 3])
    for _ in range(1200):
        x, _ = graph.op("UNIQUE", [x], [np.int32, np.int32])
    assert run_litejit(build_model(graph.returns(x)))[0].tolist() == [3, 1]
