"""What the Interpreter does that LiteRT's does not."""

import copy
import multiprocessing
import pickle

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import ModelT
from support import Const, Graph, Input, build_model, one_operator
from support.builder import pack
from support.models import dense, index_of, running_total, true_places

import litejit

ONES = np.ones((1, 4), np.float32)


def after_one_call(model, x, **options):
    interpreter = litejit.Interpreter(model_content=model, **options)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, x)
    interpreter.invoke()
    return interpreter


def test_an_inner_tensor_needs_no_flag(target):
    model, weights = dense(4)
    interpreter = after_one_call(model, ONES)
    product = index_of(interpreter, "product")
    for x in ONES, -2 * ONES, 3 * ONES:
        interpreter.set_tensor(0, x)
        with pytest.raises(ValueError, match="after invoke"):
            interpreter.get_tensor(product)
        interpreter.invoke()
        assert interpreter.get_tensor(product).tolist() == (x @ weights.T).tolist()
    interpreter.get_signature_runner()(x=np.tile(ONES, (2, 1)))
    assert interpreter.tensor(product)().tolist() == [weights.sum(1).tolist()] * 2


def test_an_inner_tensor_ignores_later_writes_through_a_view():
    model, weights = dense(4)
    interpreter = after_one_call(model, ONES)
    view = interpreter.tensor(0)()
    for factor in 1, 2, 3:
        view[...] = factor + 1
        assert interpreter.get_tensor(index_of(interpreter, "product")).tolist() == [(factor * weights.sum(1)).tolist()]
        interpreter.invoke()


def test_an_inner_tensor_that_depends_on_state_names_the_flag():
    interpreter = after_one_call(running_total(), -ONES)
    assert interpreter.get_tensor(index_of(interpreter, "size")).tolist() == ONES.tolist()
    with pytest.raises(ValueError, match="experimental_preserve_all_tensors"):
        interpreter.get_tensor(index_of(interpreter, "sum"))
    assert interpreter.get_signature_runner()(x=ONES)["output0"].tolist() == (-2 * ONES).tolist()
    interpreter.reset_all_variables()
    with pytest.raises(ValueError, match="after invoke"):
        interpreter.get_tensor(index_of(interpreter, "sum"))
    preserving = after_one_call(running_total(), ONES, experimental_preserve_all_tensors=True)
    assert preserving.get_tensor(index_of(preserving, "sum")).tolist() == ONES.tolist()


def test_reset_restarts_resource_variables(target):
    interpreter = after_one_call(running_total(), ONES)
    output = interpreter.get_output_details()[0]["index"]
    for _ in range(2):
        interpreter.reset_all_variables()
        for total in 1, 2, 3:
            interpreter.invoke()
            assert interpreter.get_tensor(output)[0, 0] == -total


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_pickle_holds_inputs_outputs_and_state(duplicate, target):
    original = after_one_call(running_total(), ONES)
    output = original.get_output_details()[0]["index"]
    twin, runner = duplicate((original, original.get_signature_runner()))
    assert twin.get_tensor(output)[0, 0] == -1
    twin.invoke()
    assert twin.get_tensor(output)[0, 0] == -2
    assert runner(x=ONES)["output0"][0, 0] == -3
    original.invoke()
    assert original.get_tensor(output)[0, 0] == -2


def test_a_pickle_holds_shapes():
    interpreter = litejit.Interpreter(model_content=dense(4)[0])
    interpreter.resize_tensor_input(0, [3, 4])
    twin = pickle.loads(pickle.dumps(interpreter))
    with pytest.raises(RuntimeError, match="allocate_tensors"):
        twin.invoke()
    twin.allocate_tensors()
    assert twin.get_output_details()[0]["shape"].tolist() == [3, 4]
    places = pickle.loads(pickle.dumps(after_one_call(true_places(), np.array([False, True]))))
    assert places.get_tensor(1).tolist() == [[1]]


def test_a_model_goes_to_another_process_with_its_state():
    model = litejit.load(running_total())
    model(ONES)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(model, [ONES]).tolist() == (-2 * ONES).tolist()


def test_live_runners_and_views_hinder_nothing():
    model, weights = dense(4)
    interpreter = after_one_call(model, ONES)
    runner, view = interpreter.get_signature_runner(), interpreter.tensor(3)()
    interpreter.set_tensor(0, -ONES)
    interpreter.invoke()
    assert view.tolist() == np.maximum(-ONES @ weights.T, 0).tolist()
    interpreter.resize_tensor_input(0, [2, 4])
    interpreter.allocate_tensors()
    assert runner(x=ONES)["output0"].tolist() == np.maximum(ONES @ weights.T, 0).tolist()


def test_setting_a_tensor_that_does_not_exist_is_an_error():
    with pytest.raises(ValueError, match="Invalid tensor index 9"):
        after_one_call(dense(4)[0], ONES).set_tensor(9, ONES)


def test_empty_outputs_are_empty_arrays():
    assert after_one_call(true_places(), np.array([False, False])).get_tensor(1).shape == (0, 1)
    nothing = np.zeros((0, 3), np.float32)
    assert after_one_call(one_operator("NEG", [nothing], np.float32), nothing).get_tensor(1).shape == (0, 3)


def test_a_string_input_takes_the_shape_of_its_value():
    graph = Graph()
    model = build_model(graph.returns(graph.op("RESHAPE", [Input(np.array([b""])), Const([-1, 1])], "STRING")))
    assert after_one_call(model, np.array(["a", "b"])).get_tensor(2).tolist() == [[b"a"], [b"b"]]


@pytest.mark.filterwarnings("error")
def test_nothing_is_printed(capfd):
    after_one_call(dense(5)[0], np.ones((1, 5), np.float32), num_threads=2, experimental_preserve_all_tensors=True)
    assert capfd.readouterr() == ("", "")


def test_a_signature_may_return_an_inner_tensor():
    """It is kept, and not computed anew: that would be slow, and for one that depends on state an error."""
    content = running_total()
    tree = ModelT.InitFromPackedBuf(content)
    tree.signatureDefs[0].outputs[0].tensorIndex = index_of(litejit.Interpreter(model_content=content), "sum")
    model = litejit.load(pack(tree))
    assert [model(ONES)[0, 0] for _ in range(3)] == [1, 2, 3]
