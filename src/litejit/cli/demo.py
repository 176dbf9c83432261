"""`litejit demo`."""

import time
from pathlib import Path

import numpy as np

from litejit.cli import flags
from litejit.cli.benchmark import time_runs
from litejit.cli.progress import ModelWithProgress
from litejit.cli.terminal import format_duration, print_json, print_table
from litejit.media.inputs import InputReader
from litejit.media.labels import read_labels
from litejit.media.options import Options
from litejit.media.outputs import OutputReader

_FILES = Path(__file__).with_name("demo_files")
_RUNS = 100


def demo(as_json: flags.Json = False) -> None:
    """Classify a bundled picture with a bundled model."""
    picture_path, options = str(_FILES / "picture.png"), Options(read_labels(_FILES / "labels.txt"))
    start = time.perf_counter()
    model = ModelWithProgress(_FILES / "model.tflite")
    model.compile([tensor.shape for tensor in model.inputs])
    load_seconds = time.perf_counter() - start

    [example] = InputReader(model, options).read_file(picture_path)
    answer = OutputReader(model, options).read(model.run(example.arrays))["classes"][0]
    run_seconds = float(np.median(time_runs(model.interpreter.invoke, _RUNS)))
    if as_json:
        print_json({"picture": picture_path, **answer, "load_seconds": load_seconds, "run_seconds": run_seconds})
        return
    rows = [
        ("Model", "an int8 classifier of clothes, trained on Fashion-MNIST"),
        ("Picture", picture_path),
        ("Answer", f"{answer['label']} ({answer['score']:.1%})"),
        ("Time", f"{format_duration(run_seconds)} a run (median of {_RUNS}), {format_duration(load_seconds)} to load"),
    ]
    print_table(rows, "<<")
