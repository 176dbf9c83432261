"""Branches, loops and composites."""

import numpy as np
import pytest
from support import Const, Graph, Input, assert_matches_litert, assert_same, build_model, one_operator, run_litejit
from support.control import assign, is_static, read, repeat

X = np.float32([1, -2, 4])


def applying(name, *constants, **options):
    graph = Graph(X)
    return graph.returns(graph.op(name, [graph.inputs[0], *map(Const, constants)], np.float32, **options))


def if_model(then, otherwise, condition=np.array([True])):  # noqa: B008
    return one_operator("IF", [condition, X], np.float32, then_subgraph_index=then, else_subgraph_index=otherwise)


BOTH_WAYS = [[np.array([truth]), X] for truth in (True, False, True)]


def test_if():
    model = if_model(applying("NEG"), applying("ADD", 3.0))
    assert_matches_litert(model, *BOTH_WAYS)
    assert is_static(model)


def test_if_with_a_constant_condition_may_have_branches_of_other_shapes():
    model = if_model(applying("NEG"), applying("TILE", [2]), Const([False]))
    assert_same(run_litejit(model)[0], np.tile(X, 2))
    assert is_static(model)


def test_if_whose_shape_depends_on_the_branch():
    assert_matches_litert(if_model(applying("NEG"), applying("TILE", [2])), *BOTH_WAYS)


def test_a_broken_branch_fails_only_when_it_is_taken():
    model = if_model(applying("NEG"), applying("RESHAPE", [2]))
    assert_same(run_litejit(model)[0], -X)
    with pytest.raises(RuntimeError, match=r"RESHAPE \(node 0 of subgraph 2\)"):
        run_litejit(model, BOTH_WAYS[1])


@pytest.mark.parametrize("condition", [np.array([True, True]), np.int32([1])])
def test_a_condition_is_one_bool(condition):
    with pytest.raises(RuntimeError, match="one bool"):
        run_litejit(if_model(applying("NEG"), applying("ABS"), condition))


def test_case_takes_the_last_branch_when_out_of_range():
    branches = [applying("MUL", float(factor)) for factor in range(1, 6)]
    model = one_operator("STABLEHLO_CASE", [np.int32([0]), X], np.float32, branch_subgraph_indices=branches)
    for index, factor in (0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 5), (-1, 5):
        assert_same(run_litejit(model, [np.int32([index]), X])[0], X * factor)


@pytest.mark.parametrize("example", [X, X[:0]], ids=["full", "empty"])
def test_composite(example):
    options = {"name": "negate", "decomposition_subgraph_index": applying("NEG"), "composite_attributes": b""}
    assert_matches_litert(one_operator("STABLEHLO_COMPOSITE", [example], np.float32, **options))


def test_a_call_needs_the_callee_s_input_types():
    with pytest.raises(RuntimeError, match=r"takes \['float32'\], not \['int32'\]"):
        run_litejit(
            one_operator("STABLEHLO_COMPOSITE", [[1]], np.float32, decomposition_subgraph_index=applying("NEG"))
        )


@pytest.mark.parametrize("through_a_branch", [False, True])
def test_recursion_is_refused(through_a_branch):
    inner = Graph(X)
    calls = {"then_subgraph_index": inner, "else_subgraph_index": inner}
    middle = Graph(X)
    if through_a_branch:
        positive = middle.op("GREATER", [middle.op("SUM", [middle.inputs[0], Const(0)], np.float32), Const(0.0)], bool)
        middle.returns(middle.op("IF", [positive, *middle.inputs], np.float32, **calls))
    else:
        middle.returns(middle.op("STABLEHLO_COMPOSITE", middle.inputs, np.float32, decomposition_subgraph_index=inner))
    inner.returns(inner.op("STABLEHLO_COMPOSITE", inner.inputs, np.float32, decomposition_subgraph_index=middle))
    with pytest.raises(RuntimeError, match="calls itself"):
        run_litejit(build_model(middle))


def loop_model(step, *carried, count=None):
    main = Graph()
    return build_model(main.returns(*repeat(main, count or Input(3), step, *map(Input, carried))))


def counts(*carried):
    return [[np.int32(count), *carried] for count in (3, 0, 1, 5)]


def test_while():
    model = loop_model(lambda body, _, a, b: [body.op("ADD", [a, b], np.float32), b], X, X + 1)
    assert_matches_litert(model, *counts(X, X + 1))
    assert is_static(model)


def test_while_that_swaps_its_values():
    model = loop_model(lambda body, _, a, b: [b, a], X, -X)
    for count in range(3):
        assert_same(run_litejit(model, [np.int32(count), X, -X]), [X, -X][:: (-1) ** count])


def test_nested_loops():
    def outer(body, counter, x):
        return repeat(body, counter, lambda inner, _, y: [inner.op("ADD", [y, Const(1.0)], np.float32)], x)

    model = loop_model(outer, X)
    assert_same(run_litejit(model, [np.int32(5), X])[0], X + 10)
    assert is_static(model)


def test_while_whose_shapes_grow():
    model = loop_model(lambda body, _, x: [body.op("CONCATENATION", [x, Const([7.0])], np.float32)], X)
    assert_matches_litert(model, *counts(X))


@pytest.mark.parametrize(("count", "shape"), [(0, (3,)), (3, (2, 3))])
def test_while_whose_shapes_settle_in_the_first_round_is_static(count, shape):
    ones = np.ones((2, 3), np.float32)
    model = loop_model(lambda body, _, x: [body.op("ADD", [x, Const(ones)], np.float32)], X, count=Const(count))
    assert_same(run_litejit(model)[0], np.broadcast_to(X + count, shape))
    assert is_static(model)


def test_while_that_updates_a_variable():
    def double(body, _):
        assign(body, body.op("MUL", [read(body), Const(2.0)], np.float32))
        return []

    main = assign(Graph(), Input(X))
    repeat(main, Input(4), double)
    model = build_model(main.returns(read(main)))
    assert_same(run_litejit(model)[0], X * 16)
    assert is_static(model)
