"""CompiledModel, TensorBuffer and load_delegate: the same calls go to LiteRT and to litejit."""

import numpy as np
import pytest
from ai_edge_litert import compiled_model as litert
from ai_edge_litert import interpreter as litert_interpreter
from support import Graph, Input, Output, build_model, one_operator
from support.control import assign, read

import litejit
from litejit import compat

ROW = np.float32([[1.5, -2, 7]])


def graph(operator, key):
    """Its names are not in alphabetical order."""
    rows = {"shape": (1, 3), "shape_signature": (-1, 3)}
    z, a, main = Input(ROW, name="z", **rows), Input(ROW, name="a", **rows), Graph(signature=key)
    y = main.op(operator, [z, a], Output(np.float32, name="y", **rows))
    return main.returns(y, main.op("CAST", [z], Output(np.int32, name="b", **rows)))


MODELS = {
    "second": bytes(build_model(graph("ADD", "second"), graph("SUB", "first"))),
    "<placeholder signature>": bytes(build_model(graph("SUB", None))),
}


def outcome(call, *arguments):
    try:
        result = call(*arguments)
    except Exception as error:
        return type(error)
    return (result.dtype, result.tolist()) if isinstance(result, np.ndarray) else result


def describe(api, model, key):
    yield model.get_signature_list(), model.get_num_signatures(), model.get_signature_index("unknown")
    for index in range(model.get_num_signatures()):
        yield (signature := model.get_signature_by_index(index)), model.get_signature_index(signature["key"])
        yield model.get_input_tensor_details(signature["key"]), model.get_output_tensor_details(signature["key"])
        yield model.get_input_buffer_requirements(1, index), model.get_output_buffer_requirements(1, index)
        yield [b.get_tensor_details() for b in model.create_input_buffers(index) + model.create_output_buffers(index)]


def run_by_index(api, model, key, rows=1):
    for index in range(model.get_num_signatures()):
        inputs, outputs = model.create_input_buffers(index), model.create_output_buffers(index)
        for scale in (2, 5):
            inputs[0].write(np.tile(ROW, (rows, 1)) * scale)
            inputs[1].write(np.arange(3 * rows, dtype=np.float32))
            model.run_by_index(index, inputs, outputs)
            yield outcome(outputs[0].read, 3 * rows, np.float32), outcome(outputs[1].read, 3 * rows, np.int32)


def run_by_name(api, model, key):
    inputs = {name: model.create_input_buffer_by_name(key, name) for name in "az"}
    outputs = {name: model.create_output_buffer_by_name(key, name) for name in "by"}
    inputs["z"].write(ROW)
    inputs["a"].write(ROW * 3)
    model.run_by_name(key, inputs, outputs)
    yield outputs["y"].read(3, np.float32).tolist(), outputs["b"].read(2, "int32").tolist()


def resize(api, model, key):
    for index in range(model.get_num_signatures()):
        model.resize_input_tensor(0, [4, 3], index)
        model.resize_input_tensor_by_name(model.get_signature_by_index(index)["key"], "a", np.array([4, 3]), False)
    yield from describe(api, model, key)
    yield from run_by_index(api, model, key, rows=4)


def use_buffers(api, model, key):
    buffer = model.create_input_buffers(0)[0]
    for value in (ROW, ROW[0, ::-2], np.int32([1]), np.ones(4, np.float32), np.ones(1), np.int16([1]), [1.0]):
        yield outcome(buffer.write, value), outcome(buffer.read, 3, np.float32)
    yield [outcome(buffer.read, *request) for request in [(4, np.float32), (12, np.uint8), (1, np.float64)]]
    borrowed = api.TensorBuffer.create_from_host_memory(np.arange(6, dtype=np.int32).reshape(2, 3))
    yield borrowed.get_tensor_details(), outcome(borrowed.read, 5, np.int32)
    yield outcome(api.TensorBuffer.create_from_host_memory, ROW[0, ::2])
    buffer.destroy()
    yield outcome(buffer.read, 1, np.float32)


def make_mistakes(api, model, key):
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    short = api.TensorBuffer.create_from_host_memory(np.ones(2, np.float32))
    yield outcome(model.get_input_tensor_details, "unknown"), outcome(model.get_input_buffer_requirements, 5)
    yield outcome(model.create_input_buffers, 4), outcome(model.create_input_buffer_by_name, key, "unknown")
    yield outcome(model.run_by_index, 0, inputs[:1], outputs), outcome(model.run_by_index, 0, inputs, outputs[:1])
    yield outcome(model.run_by_index, 0, [short, short], outputs), outcome(model.run_by_name, "unknown", {}, {})
    yield outcome(model.run_by_name, key, dict(zip("za", inputs, strict=True)), {})
    yield outcome(model.resize_input_tensor, 0, [2, 4]), outcome(model.resize_input_tensor, 7, [2, 3])
    yield outcome(model.resize_input_tensor_by_name, key, "unknown", [2, 3])
    load = api.CompiledModel.from_buffer
    yield outcome(api.CompiledModel.from_file, "missing.tflite"), outcome(load, b"not a model at all")
    yield outcome(load, bytearray(MODELS[key])), outcome(load, MODELS[key], api.HardwareAccelerator.NPU)
    yield outcome(load, MODELS[key], api.HardwareAccelerator.CPU, None, api.Options())


@pytest.mark.parametrize("key", MODELS)
@pytest.mark.parametrize("calls", [describe, run_by_index, run_by_name, resize, use_buffers, make_mistakes])
def test_matches_litert(calls, key):
    actual, expected = (list(calls(api, api.CompiledModel.from_buffer(MODELS[key]), key)) for api in (compat, litert))
    assert actual == expected


@pytest.mark.parametrize("api", [compat, litert])
def test_takes_its_own_and_literts_options(api, tmp_path):
    (tmp_path / "model.tflite").write_bytes(MODELS["second"])
    options = api.Options(api.HardwareAccelerator.CPU | api.HardwareAccelerator.GPU, api.CpuOptions(num_threads=2))
    with litejit.CompiledModel.from_file(tmp_path / "model.tflite", None, api.Environment.create(), options) as model:
        assert next(run_by_name(compat, model, "second")) == ([6, -8, 28], [1, -2])
    with pytest.raises(RuntimeError, match="closed"):
        model.create_input_buffers(0)


def test_host_memory_is_shared_both_ways():
    model = litejit.CompiledModel.from_buffer(bytes(one_operator("NEG", [ROW], np.float32)))
    x, y = np.zeros((2, 1, 3), np.float32)
    inputs, outputs = ([litejit.TensorBuffer.create_from_host_memory(array)] for array in (x, y))
    x[...] = ROW
    model.run_by_index(0, inputs, outputs)
    np.testing.assert_array_equal(y, -ROW)


def test_output_buffer_follows_a_shape_that_depends_on_data():
    model = litejit.CompiledModel.from_buffer(bytes(one_operator("WHERE", [np.zeros(4, bool)], np.int64)))
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    inputs[0].write(np.array([True, False, True, True]))
    model.run_by_index(0, inputs, outputs)
    assert outputs[0].get_tensor_details()["shape"] == [3, 1]
    assert outputs[0].read(3, np.int64).tolist() == [0, 2, 3]


def test_signatures_share_variables():
    store, fetch = assign(Graph(signature="store"), Input(ROW)), Graph(signature="fetch")
    model = litejit.CompiledModel.from_buffer(bytes(build_model(store, fetch.returns(read(fetch)))))
    model.run_by_name("store", {"input0": litejit.TensorBuffer.create_from_host_memory(ROW)}, {})
    output = model.create_output_buffer_by_name("fetch", "output0")
    model.run_by_name("fetch", {}, {"output0": output})
    np.testing.assert_array_equal(output.read(3, np.float32), ROW[0])


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_load_delegate_raises_what_programs_catch():
    litert_error = outcome(litert_interpreter.load_delegate, "libmissing.so.1")
    for caught in (litert_error, ValueError):
        with pytest.raises(caught, match=r"libmissing\.so\.1.*CPU"):
            litejit.load_delegate("libmissing.so.1", {"device": "usb"})
