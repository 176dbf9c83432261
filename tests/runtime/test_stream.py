"""Model.stream gives what a call for each frame gives."""

import numpy as np
import pytest
from support import SHARED, Const, Graph, Input, assert_same, build_model, needs_shared, one_operator, random_array
from support.models import dense, lookup, repeated_product, running_total, true_places

import litejit
from litejit.native import chosen_cpu


@pytest.mark.parametrize("width", [1, 3, 4, 21])
def test_state_is_carried(width, target, rng):
    model, frames = litejit.load(running_total(width)), np.float32(rng.integers(0, 9, (60, 1, width)))
    parts = [model.stream(frames[:20]), model(frames[20])[None], model.stream(frames[:0]), model.stream(x=frames[21:])]
    assert_same(np.concatenate(parts), -frames.cumsum(0))
    model.reset()
    assert_same(model.stream(frames[::-2]), -frames[::-2].cumsum(0))


@pytest.mark.skipif(chosen_cpu() is None, reason="concerns compiled code")
def test_the_loop_is_native(monkeypatch):
    from litejit.runtime.session import Session

    model, entries = litejit.load(running_total()), []
    monkeypatch.setattr(Session, "run", lambda self, run=Session.run: entries.append(run(self)))
    assert model.stream(np.ones((50_000, 1, 4), np.float32))[-1].tolist() == [[-50_000] * 4]
    assert len(entries) == 1


def test_several_inputs_and_outputs_with_scalars(target):
    graph, a, b = Graph(signature="run"), Input(np.int32(0), name="a"), Input(np.int32([0, 0]), name="b")
    model = litejit.load(build_model(graph.returns(graph.op("ADD", [a, b], np.int32), a, Const(7))))
    outputs = model.stream([1, 2], b=[[10, 20], [30, 40]])
    assert [y.tolist() for y in outputs.values()] == [[[11, 21], [32, 42]], [1, 2], [7, 7]]
    with pytest.raises(ValueError, match=r"one number of frames, not \[1, 2\]"):
        model.stream([1], [[10, 20], [30, 40]])
    with pytest.raises(ValueError, match=r"\[frames, 2\]"):
        model.stream([1, 2], [10, 20])


def test_threads_loops_and_python_steps(rng):
    content, weights = dense(256, rows=4)
    frames = np.float32(rng.integers(0, 9, (30, 4, 256)))
    assert_same(litejit.load(content, num_threads=2).stream(frames), np.maximum(frames @ weights.T, 0))
    assert_same(litejit.load(repeated_product(4)).stream([3, 0], frames[:2, :, :4]), frames[:2, :, :4])
    largest = litejit.load(one_operator("TOPK_V2", [np.float32([1, 2, 3]), Const(1)], [np.float32, np.int32]))
    assert_same(next(iter(largest.stream(frames[:, 0]).values())), frames[:, 0].max(1, keepdims=True))


def test_shapes_that_depend_on_data():
    model = litejit.load(true_places())
    assert model.stream([[True, False], [False, True]]).tolist() == [[[0]], [[1]]]
    with pytest.raises(ValueError, match=r"cannot be stacked.*frame 1"):
        model.stream([[True, False], [True, True]])


def test_a_stream_after_a_failed_one(target):
    model = litejit.load(lookup())
    with pytest.raises(RuntimeError, match="index 9"):
        model.stream([[1], [9], [2]])
    assert model.stream([[3], [2]]).tolist() == [[30], [20]]


@needs_shared
@pytest.mark.parametrize("name", ["micro_wake_word_v2_vad_int8", "tflm_keyword_scrambled_svdf"])
def test_real_models(name, rng):
    model = litejit.load(SHARED / f"models/{name}.tflite")
    [details] = model.get_input_details().values()
    frames = random_array(rng, (200, *details["shape"]), details["dtype"])
    expected = np.stack([model(frame) for frame in frames])
    model.reset()
    assert_same(model.stream(frames), expected)
