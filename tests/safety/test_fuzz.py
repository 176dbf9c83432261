"""A quick, seeded campaign. `scripts/fuzz.py` makes a long one on all the operators' test models."""

from collections import Counter

import numpy as np
import pytest
from safety import campaign
from support import Const, Graph, Input, Output, assert_matches_litert, build_model, one_operator, run_litejit
from support.control import assign, read, repeat
from support.layers import KINDS, layer_operands

from litejit.codegen.language import Function


def seeds(rng):
    for kind in KINDS:
        for name, shapes in [
            ("CONV_2D", [(1, 6, 5, 4), (3, 2, 3, 4)]),
            ("FULLY_CONNECTED", [(3, 8), (5, 8)]),
        ]:
            *inputs, output = layer_operands(rng, kind, *shapes)
            yield one_operator(name, inputs, output)
    x, steps = rng.random((2, 4, 6, 3), np.float32), Input(np.ones((2, 4, 6, 3), np.int8), 0.1, 3)
    yield one_operator("DEPTHWISE_CONV_2D", [steps, Const(np.ones((1, 3, 3, 3), np.int8), 0.1)], Output(np.int8, 1.0))
    yield one_operator("AVERAGE_POOL_2D", [x], np.float32, filter_height=2, filter_width=3)
    yield one_operator("GATHER", [x, [1, 0]], np.float32, axis=2)
    yield one_operator("SCATTER_ND", [[[1], [0]], x, Const([3, 4, 6, 3])], np.float32)
    yield one_operator("STRIDED_SLICE", [x, [0, 1], Const([2, 4]), Const([1, 2])], np.float32)
    yield one_operator("MEAN", [steps, Const([1, 2])], Output(np.int8, 0.1))
    yield one_operator("SOFTMAX", [steps], Output(np.int8, 1 / 256, -128), beta=1.0)
    yield one_operator("FLOOR_DIV", [[7, 8], [2, 3]], np.int32)
    yield one_operator("RESIZE_BILINEAR", [x, Const([5, 9])], np.float32)
    yield one_operator("TRANSPOSE", [x, Const([3, 1, 0, 2])], np.float32)
    graph = Graph(x)
    (y,) = repeat(graph, Const(3), lambda body, _, y: [body.op("ADD", [y, y], np.float32)], *graph.inputs)
    yield build_model(assign(graph, y).returns(read(graph)))


def test_damaged_models(rng, tmp_path):
    for number, model in enumerate(seeds(rng)):
        (tmp_path / f"{number:02}.tflite").write_bytes(model)
    entries = campaign.run(tmp_path, 0, range(400), tmp_path / "log")
    assert [entry for entry in entries if entry["outcome"] not in campaign.ACCEPTED] == []
    outcomes = Counter(entry["outcome"] for entry in entries)
    assert min(outcomes[kind] for kind in ("result", "ValueError", "RuntimeError")) > 40


def test_no_text_of_a_model_reaches_llvm(monkeypatch):
    texts, write, mark = [], Function.text, 'canary"\n}'
    monkeypatch.setattr(Function, "text", lambda *args, **more: texts.append(write(*args, **more)) or texts[-1])
    graph = Graph(Input(np.float32([1, 2]), name=mark), signature=mark)
    y = graph.op("NEG", [read(assign(graph, *graph.inputs, mark), mark)], Output(np.float32, name=mark * 2))
    assert run_litejit(build_model(graph.returns(y)))[0].tolist() == [-1, -2]
    assert texts and not any("canary" in text for text in texts)


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
@pytest.mark.parametrize("name", ["DIV", "FLOOR_DIV", "FLOOR_MOD"])
def test_integer_division_cannot_trap(target, name, dtype):
    lowest = np.array([np.iinfo(dtype).min], dtype)
    model = one_operator(name, [lowest, np.array([-1], dtype)], dtype)
    assert run_litejit(model)[0] == (0 if name == "FLOOR_MOD" else lowest)
    with pytest.raises(RuntimeError, match=f"{name}.*divided by 0"):
        run_litejit(model, [lowest, np.zeros(1, dtype)])


@pytest.mark.parametrize("index", [-1, 3, 2**30, 2**32, 2**62])
@pytest.mark.parametrize("name", ["GATHER", "GATHER_ND", "SCATTER_ND"])
def test_an_index_is_checked_before_it_is_narrowed_or_scaled(target, name, index):
    rows, indices = np.zeros((3, 4), np.float32), np.int64([[index]])
    inputs = [indices, rows[:1], Const(np.int64([3, 4]))] if name == "SCATTER_ND" else [rows, indices]
    with pytest.raises(RuntimeError, match=f"{name}.*index {index} is out of range"):
        run_litejit(one_operator(name, inputs, np.float32))


def test_softmax_of_one_element(target):
    """Its table of wide entries is read with a vector of one lane."""
    x = Input(np.int8([[3]]), 0.1)
    assert_matches_litert(one_operator("SOFTMAX", [x], Output(np.int8, 1 / 256, -128), beta=1.0))
