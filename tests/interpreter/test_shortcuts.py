"""The machine code in front of set_tensor, invoke and get_tensor does what the Python methods do."""

import copy
import inspect
import pickle
import sys
from unittest import mock

import numpy as np
import pytest
from support import assert_same
from support.models import dense, index_of, running_total

import litejit
from litejit.native import chosen_cpu, cpython

MODEL, WEIGHTS = dense(8, rows=2)
X = np.arange(16, dtype=np.float32).reshape(2, 8)


def ready(content=MODEL, kind=litejit.Interpreter):
    """An interpreter that has run, and the index of its output."""
    interpreter = kind(model_content=content)
    interpreter.allocate_tensors()
    interpreter.invoke()
    return interpreter, interpreter.get_output_details()[0]["index"]


@pytest.mark.skipif(chosen_cpu() is None or not cpython.HAS_KNOWN_LAYOUT, reason="concerns compiled code")
def test_the_usual_call_runs_no_python():
    (interpreter, y), calls = ready(), []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        interpreter.set_tensor(0, X)
        interpreter.invoke()
        result = interpreter.get_tensor(y)
    finally:
        sys.setprofile(None)
    assert not calls
    assert_same(result, np.maximum(X @ WEIGHTS.T, 0))
    assert result.flags.owndata and result.flags.writeable


@pytest.mark.parametrize(
    "value",
    [np.asfortranarray(X), X[::-1], np.tile(X, 2)[:, ::2], X.astype(">f4"), np.ma.array(X), list(X)],
    ids=["columns first", "backward", "strided", "swapped bytes", "subclass", "list"],
)
def test_any_layout_is_read_by_its_elements(value):
    interpreter, _ = ready()
    interpreter.set_tensor(0, value)
    assert_same(interpreter.get_tensor(0), np.array(value, np.float32))


@pytest.mark.parametrize("value", [X.T.copy(), X[0], X[None], X[:1], X.view(np.int32), X.astype(float), None, 1.0])
def test_a_wrong_value_is_refused(value):
    interpreter, _ = ready()
    with pytest.raises(ValueError, match="Cannot set tensor"):
        interpreter.set_tensor(0, value)


def test_other_ways_to_call():
    interpreter, y = ready()
    interpreter.set_tensor(value=X, tensor_index=np.int32(0))
    litejit.Interpreter.invoke(interpreter)
    for result in interpreter.get_tensor(y, 0), interpreter.get_tensor(tensor_index=y):
        assert_same(result, np.maximum(X @ WEIGHTS.T, 0))
    for wrong in lambda: interpreter.invoke(1), interpreter.get_tensor, lambda: interpreter.set_tensor([], X):
        with pytest.raises(TypeError):
            wrong()
    with pytest.raises(ValueError):
        interpreter.get_tensor(2**70)
    with pytest.raises(AttributeError):
        object.__new__(litejit.Interpreter).invoke()
    assert list(inspect.signature(interpreter.get_tensor).parameters) == ["tensor_index", "subgraph_index"]


def test_subclasses_and_mocks():
    class Counting(litejit.Interpreter):
        count = 0

        def invoke(self):
            self.count += 1
            super().invoke()

    interpreter, _ = ready(kind=Counting)
    interpreter.invoke()
    assert interpreter.count == 2
    with mock.patch.object(litejit.Interpreter, "invoke") as fake:
        ready()
    assert fake.call_count == 1


def test_resets_resizes_and_inner_tensors_are_noticed():
    (interpreter, y), ones = ready(running_total()), np.ones((1, 4), np.float32)
    for _ in range(2):
        interpreter.set_tensor(0, ones)
        with pytest.raises(ValueError):
            interpreter.get_tensor(index_of(interpreter, "size"))
        for count in 1, 2, 3:
            interpreter.invoke()
            assert_same(interpreter.get_tensor(y), -count * ones)
        assert_same(interpreter.get_tensor(index_of(interpreter, "size")), ones)
        interpreter.reset_all_variables()
    interpreter.resize_tensor_input(0, [2, 4])
    with pytest.raises(RuntimeError):
        interpreter.invoke()
    with pytest.raises(ValueError):
        interpreter.set_tensor(0, ones)


def test_no_reference_is_lost_or_kept():
    interpreter, y = ready()
    watched = interpreter, X, X.dtype, interpreter._main.arrays[y]

    def use():
        for _ in range(1000):
            interpreter.set_tensor(0, X), interpreter.invoke(), interpreter.get_tensor(y), interpreter.get_tensor(0)
        return [sys.getrefcount(each) for each in watched]

    assert np.abs(np.subtract(use(), use())).max() < 100


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x, 0))])
def test_a_copy_has_its_own_tensors(clone):
    interpreter, y = ready()
    twin = clone(interpreter)
    for _ in range(2):
        twin.set_tensor(0, X)
        twin.invoke()
    assert twin.get_tensor(y).any() and not interpreter.get_tensor(y).any()
