"""Subgraphs that run in stages, because a shape depends on data."""

import numpy as np
import pytest
from support import Const, Graph, Input, assert_matches_litert, assert_same, build_model, random_array, run_litejit
from support.control import assign, is_static, like, read, repeat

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
    monkeypatch.setattr("litejit.runtime.runner.MAX_LIGHT_STAGES", 2)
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


@pytest.fixture
def eager_calls(monkeypatch):
    """Counts the operators that are called on arrays. Stages are compiled after their first run."""
    from litejit.ops.core import lowering

    calls, original = [], lowering.run_operator
    monkeypatch.setattr(lowering, "run_operator", lambda *arguments: calls.append(1) or original(*arguments))
    monkeypatch.setattr("litejit.runtime.stage.COMPILE_SECONDS_PER_NODE", 0)
    return calls


def sized_by_inputs():
    """Several operators in a row whose options are inputs, one of them with two."""
    graph, x = Graph(), Input(np.zeros((4, 6), np.float32))
    doubled = graph.op("ADD", [x, x], np.float32)
    part = graph.op("STRIDED_SLICE", [doubled, Input([0, 0]), Input([1, 1]), Const([1, 1])], np.float32)
    padded = graph.op("PAD", [part, Input(np.zeros((2, 2), np.int32))], np.float32)
    return build_model(graph.returns(graph.op("SUM", [padded, Input([0])], np.float32), part, doubled))


def test_options_that_come_again_are_compiled(rng, eager_calls):
    options = [np.int32([1, 2]), np.int32([3, 5]), np.int32([[1, 0], [0, 2]]), np.int32([1])]
    calls = [[random_array(rng, (4, 6)), *options] for _ in range(60)]
    assert_matches_litert(sized_by_inputs(), *calls[:30])
    settling = len(eager_calls)
    assert_matches_litert(sized_by_inputs(), *calls)
    assert len(eager_calls) == 2 * settling


@pytest.mark.cases(2)
def test_options_that_change(rng, monkeypatch):
    monkeypatch.setattr("litejit.runtime.resuming.MOST_ANSWERED_STAGES", int(rng.choice([5, 256])))
    ranges = [(2, 0, 1), (2, 3, 4), ((2, 2), 0, 1), (1, 0, 1)]
    pool = [[random_array(rng, shape, np.int32, low, high) for shape, low, high in ranges] for _ in range(12)]
    assert_matches_litert(
        sized_by_inputs(), *([random_array(rng, (4, 6)), *pool[n]] for n in rng.integers(12, size=200))
    )


def test_data_that_is_no_option_stays_data(rng, eager_calls):
    """The counts stay the same in each call, and all else changes."""
    graph = Graph()
    steps = graph.op("RANGE", [Input(0), Input(1), Input(1)], np.int32)
    reals = graph.op("RANGE", [Input(0.0), Input(1.0), Const(0.3)], np.float32)
    sums = graph.op("SEGMENT_SUM", [Input(np.zeros((5, 2), np.float32)), Input(np.zeros(5, np.int32))], np.float32)

    def inputs(n):
        numbers = np.sort(np.int32([0, 1, 2, *rng.integers(3, size=2)]))
        return [*np.int32([n, n + 2500 * n, n]), *np.float32([n, n + 2]), random_array(rng, (5, 2)), numbers]

    assert_matches_litert(build_model(graph.returns(steps, reals, sums)), *map(inputs, range(1, 30)))
    assert len(eager_calls) < 20


def test_state_changes_once_in_a_call(eager_calls):
    graph, start, zeros = Graph(), Graph(), np.zeros(4, np.float32)
    graph.op("CALL_ONCE", [], [], init_subgraph_index=assign(start, Const(zeros)))
    total = graph.op("ADD", [read(graph), Input(X)], np.float32)
    shaped = assign(graph, total).op("RESHAPE", [total, Input([2, 2])], np.float32)
    assert_matches_litert(build_model(graph.returns(shaped, read(graph))), repeat=8)


def test_a_bad_option_fails_each_time():
    graph = Graph(signature="run")
    model = litejit.load(build_model(graph.returns(graph.op("RESHAPE", [Input(X), Input([2, 2])], np.float32))))
    for _ in range(6):
        with pytest.raises(RuntimeError, match=r"RESHAPE \(node 0\): shape \[4\] cannot be reshaped to \[3, 2\]"):
            model(X, [3, 2])
        assert_same(model(X, [2, 2]), X.reshape(2, 2))


@pytest.mark.parametrize("is_composite", [False, True])
def test_a_constant_that_is_too_costly_to_fold_is_no_option(monkeypatch, is_composite):
    """The next stage can afford it, so the answer would go to the following question."""
    monkeypatch.setattr("litejit.format.limits.max_folding_work", lambda _: 1500)
    graph, ones = Graph(signature="run"), np.ones(1400, np.float32)
    costly, inputs = graph.op("ADD", [Const(ones), Const(ones)], np.float32), [Input(ones[:300]), Input([5])]
    inner = Graph(*map(like, inputs)) if is_composite else graph
    x, shape = inner.inputs if is_composite else inputs
    outputs = [
        inner.op("SEGMENT_SUM", [x, Const(np.arange(300, dtype=np.int32) // 100)], np.float32),
        inner.op("FILL", [shape, Const(1.0)], np.float32),
    ]
    if is_composite:
        options = {"name": "both", "decomposition_subgraph_index": inner.returns(*outputs)}
        outputs = graph.op("STABLEHLO_COMPOSITE", inputs, [np.float32] * 2, **options)
    model = litejit.load(build_model(graph.returns(costly, *outputs)))
    for _ in range(12):
        _, sums, filled = model(ones[:300], [5]).values()
        assert (sums.tolist(), filled.tolist()) == ([100] * 3, [1] * 5)
