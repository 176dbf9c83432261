"""`litejit demo`."""

import time
from pathlib import Path

import numpy as np

from litejit.cli.inputs import read_inputs
from litejit.cli.labels import read_labels
from litejit.cli.loaded_model import LoadedModel
from litejit.cli.outputs import top_classes
from litejit.cli.terminal import format_duration, print_table

_FILES = Path(__file__).with_name("demo_files")
_RUNS = 100


def demo() -> None:
    """Classify a bundled picture with a bundled model."""
    picture_path = _FILES / "picture.png"
    start = time.perf_counter()
    model = LoadedModel(_FILES / "model.tflite")
    model.interpreter.allocate_tensors()
    load_seconds = time.perf_counter() - start

    model.feed(read_inputs([picture_path], model.inputs))
    run_seconds = float(np.median(model.time_runs(_RUNS)))
    [(tensor, scores)] = model.read_outputs()
    [(answer, probability)] = top_classes(tensor, scores, count=1)
    rows = [
        ("Model", "an int8 classifier of clothes, trained on Fashion-MNIST"),
        ("Picture", str(picture_path)),
        ("Answer", f"{read_labels(_FILES / 'labels.txt').names[answer]} ({probability:.1%})"),
        ("Time", f"{format_duration(run_seconds)} a run (median of {_RUNS}), {format_duration(load_seconds)} to load"),
    ]
    print_table(rows, "<<")
