"""The slices and concatenation with which converters set an item of a list."""

import numpy as np
import pytest
from support import Const, Graph, Input, assert_matches_litert, build_model, random_array, run_litejit
from support.control import is_static, repeat


def splice(graph, items, index, block, *, step=1, width=-1, packed=False):
    """Returns the result and the first slice."""
    rest = len(items.shape) - 1

    def vector(first, other):
        if packed:
            return graph.op("PACK", [first, *[Const(other)] * rest], np.int32, values_count=rest + 1)
        single = graph.op("RESHAPE", [first, Const([1])], np.int32)
        return graph.op("CONCATENATION", [single, Const([other] * rest)], np.int32) if rest else single

    following = graph.op("ADD", [index, Const(step)], np.int32)
    head = graph.op("SLICE", [items, Const([0] * (rest + 1)), vector(index, width)], np.float32)
    tail = graph.op("SLICE", [items, vector(following, 0), Const([-1] * (rest + 1))], np.float32)
    return graph.op("CONCATENATION", [head, block, tail], np.float32), head


def splice_model(rng, shape, rows=1, outputs=1, **options):
    graph, items, block = Graph(), random_array(rng, shape), random_array(rng, (rows, *shape[1:]))
    inputs = Input(items), Input(1), Input(block)
    graph.inputs = list(inputs)
    model = build_model(graph.returns(*splice(graph, *inputs, **options)[:outputs]))
    return model, lambda index: [items, np.int32(index), block]


@pytest.mark.parametrize(("shape", "packed"), [((4,), False), ((4, 2, 3), False), ((4, 2), True)])
def test_setting_an_item_is_static(rng, shape, packed):
    model, at = splice_model(rng, shape, packed=packed)
    assert_matches_litert(model, at(0), at(3), at(2), tolerance=0)
    assert is_static(model)


@pytest.mark.parametrize("options", [{"step": 2}, {"rows": 2}, {"outputs": 2}, {"width": 3}], ids=str)
def test_what_only_looks_like_it_keeps_its_meaning(rng, options):
    model, at = splice_model(rng, (4, 3), **options)
    assert_matches_litert(model, at(2), at(1), tolerance=0)


def test_an_index_out_of_range_is_an_error(rng):
    model, at = splice_model(rng, (4, 3))
    with pytest.raises(RuntimeError, match=r"CONCATENATION.*index 4"):
        run_litejit(model, at(4))


def test_a_loop_that_fills_a_list_is_static(rng):
    def step(body, counter, items, state):
        doubled = body.op("ADD", [state, state], np.float32)
        return splice(body, items, counter, body.op("EXPAND_DIMS", [doubled, Const(0)], np.float32))[0], doubled

    main, start = Graph(), random_array(rng, (2,))
    model = build_model(main.returns(*repeat(main, Const(3), step, Const(np.zeros((3, 2), np.float32)), Input(start))))
    assert run_litejit(model)[0].tolist() == np.outer([2, 4, 8], start).tolist()
    assert is_static(model)
