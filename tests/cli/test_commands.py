import re
import subprocess
import sys
import sysconfig
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import SHARED, Input, needs_shared, one_operator, run_litert

DEMO_FILES = files("litejit.cli") / "demo_files"
DEMO_MODEL = DEMO_FILES / "model.tflite"
SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6}


def columns(line):
    return re.split(r"\s{2,}", line.strip())


def seconds(text):
    number, unit = text.split()
    return float(number) * SECONDS[unit]


def test_installed_demo_gives_literts_answer():
    picture = np.asarray(Image.open(DEMO_FILES / "picture.png"), int).reshape(1, 28, 28, 1)
    [scores] = run_litert(DEMO_MODEL.read_bytes(), [(picture - 128).astype(np.int8)])
    printed = subprocess.check_output([Path(sysconfig.get_path("scripts"), "litejit"), "demo"], text=True)
    report = dict(map(columns, printed.splitlines()))
    assert report["Answer"] == f"Ankle boot ({(int(scores[0, 9]) + 128) / 256:.1%})"
    assert seconds(report["Time"].partition(" a run")[0]) > 0


@needs_shared
def test_mobilenet_sees_a_macaw(succeeds):
    model, inputs = SHARED / "models/coral_mobilenet_v2_100_224_uint8.tflite", SHARED / "inputs"
    lines = succeeds("run", model, inputs / "parrot.jpg", "--labels", inputs / "imagenet_labels.txt")
    assert lines[1].endswith("macaw")


def test_benchmark_reports_load_latency_and_memory(succeeds):
    title, *lines = succeeds("benchmark", DEMO_MODEL, "--num_runs=7", "--warmup_runs=0", "--num_threads=2")
    report = dict(map(columns, lines))
    latencies = [seconds(report[f"Latency, {name}"]) for name in ("min", "median", "p90", "p99", "max")]
    assert title == "model.tflite: 7 run(s) on 2 thread(s)"
    assert latencies[0] > 0 and latencies == sorted(latencies)
    assert seconds(report["Load"]) > 0
    assert 10 < float(report["Peak memory"].removesuffix(" MB")) < 100_000


@pytest.mark.parametrize("example", [np.float32(0), np.int8([0]), np.int64([0]), np.array([False]), np.array([""])])
def test_benchmark_makes_up_inputs_of_any_type(echo, succeeds, example):
    assert "100 run(s)" in succeeds("benchmark", echo(Input(example))[1])[0]


def test_profile_adds_up(succeeds):
    lines = succeeds("benchmark", DEMO_MODEL, "--num_runs=1", "--enable_op_profiling")
    header, *steps, total = map(columns, lines[lines.index("") + 1 :])
    assert header == ["Time", "Of total", "GMAC/s", "Of peak", "Shape", "Operators"]
    assert any("CONV_2D" in step[5] and step[2] != "-" for step in steps)
    # The slack is what rounding to the printed digits can add.
    assert sum(float(step[1].removesuffix("%")) for step in steps) == pytest.approx(100, abs=0.05 * len(steps))
    assert sum(seconds(step[0]) for step in steps) == pytest.approx(seconds(total[0]), rel=0.01, abs=1e-7 * len(steps))


def test_no_arguments_list_the_commands(succeeds):
    assert {"run", "benchmark", "demo"} <= {columns(line)[0] for line in succeeds()}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fly", "No such command 'fly'"),
        ("run", "MODEL"),
        ("run missing.tflite", "missing.tflite: No such file"),
        ("run example0.npy", "litejit: example0.npy: "),
        ("run empty.tflite", "litejit: empty.tflite: "),
        ("run echo.tflite", "got 0 input file(s), but the model takes 1: 'input0'"),
        ("run echo.tflite example0.npy --mean 1", "no input is a picture"),
        ("run echo.tflite example0.npy --output echo.tflite", "does not end in .npz"),
        ("run echo.tflite example0.npy --output missing/out.npz", "missing/out.npz: No such file"),
        ("run echo.tflite example0.npy --draw mask", "mask does not end in a picture's suffix"),
        ("compile echo.tflite -o out --input_shape 1,,2", "'1,,2' is not like"),
        ("benchmark echo.tflite --num_runs 0", "--num_runs"),
        ("benchmark custom.tflite", "NoSuchOperator"),
    ],
)
def test_mistakes(echo, fails, arguments, cause):
    echo(Input([1.0]))
    Path("empty.tflite").touch()
    Path("custom.tflite").write_bytes(one_operator("NoSuchOperator", [np.float32([1])], np.float32))
    assert cause in fails(*arguments.split())


def test_library_does_not_import_the_command_lines_libraries():
    code = "import sys, litejit; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "litejit" in modules
    assert not {"typer", "PIL", "litejit.cli"} & set(modules)
