"""Resource variables, CALL_ONCE and variable tensors."""

import numpy as np
import pytest
from support import Const, Graph, Input, Variable, assert_matches_litert, assert_same, build_model, run_litejit
from support.control import assign, is_static, read

import litejit

X = np.float32([1, -2])


def signatures(*graphs):
    interpreter = litejit.Interpreter(model_content=build_model(*graphs))
    return interpreter, *(interpreter.get_signature_runner(graph.signature) for graph in graphs)


def accumulator(initialiser, signature=None):
    graph = Graph(signature=signature)
    graph.op("CALL_ONCE", [], [], init_subgraph_index=initialiser)
    assign(graph, graph.op("ADD", [read(graph), Input(X)], np.float32))
    return graph.returns(read(graph))


def test_variables_are_named_by_container_and_name():
    graph, names = Graph(), [("a", ""), ("b", ""), ("a", "other"), ("", "a")]
    for offset, name in enumerate(names):
        assign(graph, Input(X + offset), *name)
    assert_matches_litert(build_model(graph.returns(*(read(graph, *name) for name in names))))


def test_a_read_keeps_its_value_after_a_write():
    graph = assign(Graph(), Input(X))
    before = read(graph)
    assign(graph, graph.op("NEG", [before], np.float32))
    assert_matches_litert(build_model(graph.returns(before, read(graph))), repeat=2)


@pytest.mark.parametrize("value", [np.int64([2**40]), np.array([True, False]), np.float32(np.nan), X[:0]], ids=str)
def test_types(value):
    graph = assign(Graph(), Input(value))
    assert_same(run_litejit(build_model(graph.returns(read(graph, dtype=value.dtype.type))))[0], value)


def test_reading_before_writing_is_an_error():
    graph = Graph()
    with pytest.raises(RuntimeError, match="read before"):
        run_litejit(build_model(graph.returns(read(graph))))


def test_call_once_runs_once():
    model = build_model(accumulator(assign(Graph(), Const([10.0, 20.0]))))
    assert assert_matches_litert(model, repeat=3)[0].tolist() == [13, 14]
    assert is_static(model)


def test_signatures_share_variables_and_their_initialisation():
    initialiser = assign(Graph(), Const([10.0, 20.0]))
    interpreter, first, second = signatures(accumulator(initialiser, "first"), accumulator(initialiser, "second"))
    assert [call(input0=X)["output0"][0] for call in (second, first, second)] == [11, 12, 13]
    interpreter.reset_all_variables()
    assert first(input0=X)["output0"][0] == 11


def test_a_failed_initialisation_is_tried_again():
    initialiser = Graph()
    index = read(initialiser, "index", dtype=np.int32)
    assign(initialiser, initialiser.op("GATHER", [Const([[10.0, 20.0]]), index], np.float32))
    _, choose, add = signatures(assign(Graph(signature="choose"), Input(0), "index"), accumulator(initialiser, "add"))
    choose(input0=np.int32(4))
    with pytest.raises(RuntimeError, match="index 4"):
        add(input0=X)
    choose(input0=np.int32(0))
    assert add(input0=X)["output0"].tolist() == [11, 18]


@pytest.mark.parametrize(
    ("initialiser", "message"), [(Graph(X), "no inputs"), (Graph().returns(Const(X)), "or outputs"), (0, "itself")]
)
def test_call_once_refuses_when_allocating(initialiser, message):
    with pytest.raises(RuntimeError, match=message):
        litejit.Interpreter(model_content=build_model(accumulator(initialiser))).allocate_tensors()


def test_a_variable_may_grow():
    graph = Graph()
    graph.op("CALL_ONCE", [], [], init_subgraph_index=assign(Graph(), Const([5.0])))
    assign(graph, graph.op("CONCATENATION", [read(graph), Input(X)], np.float32))
    assert assert_matches_litert(build_model(graph.returns(read(graph))), repeat=3)[0].tolist() == [5, *X, *X, *X]


def test_a_signature_sees_a_shape_that_another_gave():
    reader = Graph(signature="get")
    _, put, get = signatures(assign(Graph(signature="put"), Input(X)), reader.returns(read(reader)))
    for value in X, np.float32([[3], [4], [5]]), X + 1:
        put(input0=value)
        assert_same(get()["output0"], value)


def summing_rnn(graph, state):
    return graph.op("RNN", [np.float32([[2]]), Const([[1.0]]), Const([[1.0]]), Const([0.0]), state], np.float32)


def test_a_variable_tensor_keeps_its_value_between_calls_and_operators():
    graph, state = Graph(), Variable((1, 1))
    model = build_model(graph.returns(summing_rnn(graph, state), summing_rnn(graph, state), state))
    assert np.ravel(assert_matches_litert(model, repeat=2)).tolist() == [6, 8, 8]


def test_a_variable_tensor_written_before_a_data_dependent_shape_is_an_output():
    graph = Graph()
    state = graph.op("NEG", [X], Variable((2,)))
    assert_matches_litert(build_model(graph.returns(state, graph.op("WHERE", [np.array([True, False])], np.int64))))


def test_an_int8_variable_tensor_starts_at_its_zero_point_after_each_reset():
    state, other = Graph(signature="state").returns(Variable((2,), np.int8, 0.5, 7)), Graph(signature="other")
    interpreter, get, negate = signatures(state, other.returns(other.op("NEG", [X], np.float32)))
    for _ in range(2):
        assert get()["output0"].tolist() == [7, 7]
        negate(input0=X)
        interpreter.reset_all_variables()
        negate(input0=X)
