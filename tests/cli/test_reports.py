"""benchmark's flags, inspect, compare and the progress display."""

import json
import sys
import time
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support import Const, Graph, Input, build_model, one_operator

from litejit.cli import main, progress


@pytest.fixture
def model():
    graph = Graph(Input(np.zeros((1, 4), np.float32), name="x", shape_signature=[-1, 4]), signature="serve")
    product = graph.op("FULLY_CONNECTED", [graph.inputs[0], Const(np.ones((64, 4), np.float32)), None], np.float32)
    root = graph.op("SQRT", [graph.op("ABS", [product], np.float32)], np.float32)
    Path("model.tflite").write_bytes(build_model(graph.returns(graph.op("SOFTMAX", [root], np.float32, beta=1.0))))
    return "model.tflite"


def test_benchmark_takes_benchmark_models_flags(model, succeeds):
    flags = f"--graph={model} --num_runs=3 --input_layer=x --input_layer_shape=5,4 --enable_op_profiling=true --compare"
    report = json.loads(succeeds("benchmark", *flags.split(), "--json")[0])
    assert report["runs"] == 3 and np.prod(report["profile"][-1]["shape"]) == 5 * 64
    assert report["speed_up"] == report["litert"]["latency_seconds"]["median"] / report["latency_seconds"]["median"]
    assert succeeds("benchmark", *flags.split())[1].split() == ["litejit", "LiteRT"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--input_layer y --input_layer_shape 1,4", "no input 'y', only 'x'"),
        ("--input_layer_shape 1x4", "is not like"),
        ("--input_layer_shape 1,4:1,4", "2 shape(s) for 1 input(s)"),
        ("--graph model.tflite", "give one model"),
        ("--compare", "pip install ai-edge-litert"),
    ],
)
def test_benchmark_mistakes(model, fails, monkeypatch, flags, cause):
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    assert cause in fails("benchmark", model, *flags.split())


def test_inspect(model, succeeds):
    report = json.loads(succeeds("inspect", model, "--json", "--tensors", "--input_layer_shape", "100,4")[0])
    assert report["operators"] == dict.fromkeys(["FULLY_CONNECTED", "ABS", "SQRT", "SOFTMAX"], 1)
    assert report["signatures"]["serve"]["inputs"] == [{"index": 0, "name": "x", "type": "float32", "shape": [-1, 4]}]
    assert (report["file_bytes"], report["constant_bytes"]) == (Path(model).stat().st_size, 64 * 4 * 4)
    assert report["arena_bytes"] > 0 and report["unsupported"] == [] and len(report["subgraphs"][0]["tensors"]) == 6
    assert "Signature serve" in succeeds("inspect", model, "--tensors")


def test_inspect_counts_a_shared_buffer_once(succeeds):
    constants = [Const(np.ones(64, np.float32)) for _ in range(2)]
    content = one_operator("ADD", constants, np.float32)
    model = schema.ModelT.InitFromPackedBuf(content)
    first, second = (tensor for tensor in model.subgraphs[0].tensors if tensor.buffer)
    second.buffer = first.buffer
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    Path("shared.tflite").write_bytes(builder.Output())
    assert json.loads(succeeds("inspect", "shared.tflite", "--json")[0])["constant_bytes"] == 64 * 4


def test_inspect_names_what_is_unsupported(succeeds):
    Path("custom.tflite").write_bytes(one_operator("Odd\x1b[2J", [np.float32([1])], np.float32))
    lines = succeeds("inspect", "custom.tflite")
    assert r"Unsupported  Odd\x1b[2J" in lines and "\x1b" not in "".join(lines)


def test_compare_agrees(model, succeeds):
    assert succeeds("compare", model) == ["All 4 tensors agree with LiteRT's reference kernels."]


def test_compare_names_the_first_tensor_that_differs(model, monkeypatch, capsys):
    from litejit.ops.core.registry import REGISTRY

    monkeypatch.setenv("LITEJIT_CACHE_DIR", str(Path("cache").resolve()))
    monkeypatch.setitem(REGISTRY, "SQRT", REGISTRY["SQUARE"])
    assert main(["compare", model, "--json"]) == 3
    report = json.loads(capsys.readouterr().out)
    assert report["first_difference"]["operator"] == "SQRT (node 2)"


@pytest.mark.parametrize(("patience", "is_shown"), [(0, True), (60, False)])
def test_only_long_work_shows_progress(monkeypatch, capsys, patience, is_shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", patience)
    with progress.waiting("Compiling"):
        time.sleep(0.2)
    printed = capsys.readouterr()
    assert ("Compiling" in printed.err, printed.out) == (is_shown, "")
