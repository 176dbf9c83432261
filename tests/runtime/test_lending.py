"""A signature's caches are copied once, and stay values: no call changes an array that the caller holds."""

import pickle

import numpy as np
import pytest
from support import Const, Graph, Input, assert_same, build_model
from support.models import index_of

import litejit
from litejit.native import chosen_cpu

SHAPE = (130, 100)


def decoder():
    """Writes a row into the cache. Returns the cache and its sum, which has the inner tensor "squares" before it."""
    graph, cache = Graph(signature="step"), Input(np.zeros(SHAPE, np.float32), name="cache")
    row, at = Input(np.zeros((1, SHAPE[1]), np.float32), name="row"), Input(np.int32([0, 0]), name="at")
    updated = graph.op("DYNAMIC_UPDATE_SLICE", [cache, row, at], np.float32)
    squares = graph.op("SQUARE", [updated], np.float32)
    total = graph.op("SUM", [squares, Const([0, 1])], np.float32)
    updated.name, squares.name, total.name = "updated", "squares", "total"
    return build_model(graph.returns(updated, total))


def step(runner, cache, position):
    """Makes a call, checks it, and returns the new cache."""
    row, before = np.full((1, SHAPE[1]), position + 1, np.float32), np.array(cache)
    outputs = runner(cache=cache, row=row, at=np.int32([position, 0]))
    assert_same(cache, before, 0)
    before[position] = row
    assert_same(outputs["updated"], before, 0)
    assert_same(outputs["total"], np.square(before).sum())
    return outputs["updated"]


@pytest.fixture(params=[1, 2], ids=["one thread", "two threads"])
def interpreter(request):
    return litejit.Interpreter(model_content=decoder(), num_threads=request.param)


def warmed(interpreter):
    runner, cache = interpreter.get_signature_runner(), np.ones(SHAPE, np.float32)
    for position in range(3):
        earlier, cache = cache, step(runner, cache, position)
    assert interpreter._main.lent or chosen_cpu() is None
    return runner, earlier, cache


def test_every_cache_that_is_kept_stays(rng, interpreter):
    runner, _, cache = warmed(interpreter)
    kept = []
    for position in range(40):
        cache = step(runner, cache, position)
        kept += [(cache[::2], cache[::2].copy())] * int(rng.integers(2))
    for view, expected in kept:
        assert_same(view, expected, 0)


def test_caches_of_any_layout_and_place(interpreter):
    runner, _, cache = warmed(interpreter)
    memory = np.arange(cache.size + 1024, dtype=np.float32) % 7
    places = [memory[start : start + cache.size].reshape(SHAPE) for start in range(0, 1024, 31)]
    for given in np.asfortranarray(cache), np.broadcast_to(np.float32(2), SHAPE), cache[::-1], *places, cache[:99]:
        step(runner, given, 5)


def test_the_tensors_can_be_read_and_run_afterwards(interpreter):
    runner, earlier, cache = warmed(interpreter)
    for each in pickle.loads(pickle.dumps(interpreter)), interpreter:
        assert_same(each.get_tensor(index_of(each, "cache")), earlier)
        assert_same(each.get_tensor(index_of(each, "squares")), cache**2)
        assert_same(each.get_tensor(index_of(each, "updated")), cache)
    following = step(runner, cache, 9)
    interpreter.set_tensor(index_of(interpreter, "at"), np.int32([10, 0]))
    interpreter.invoke()
    cache[10] = following[9]
    assert_same(interpreter.get_tensor(index_of(interpreter, "updated")), cache)


def test_a_view_stays_up_to_date(interpreter):
    runner, _, cache = warmed(interpreter)
    view = interpreter.tensor(index_of(interpreter, "updated"))()
    for position in 7, 8:
        assert_same(view, cache)
        cache = step(runner, cache, position)
    assert_same(view, cache)


@pytest.mark.skipif(chosen_cpu() is None, reason="concerns compiled code")
def test_a_profile_runs_on_the_lent_cache(interpreter):
    _, _, cache = warmed(interpreter)
    interpreter.profile()
    assert_same(interpreter.get_tensor(index_of(interpreter, "total")), np.square(cache).sum())
