"""`litejit benchmark`."""

import sys
import time
from typing import Annotated

import numpy as np
import typer

from litejit.cli.inputs import make_up_inputs
from litejit.cli.loaded_model import LoadedModel, ModelArgument, ThreadsOption
from litejit.cli.terminal import format_duration, format_shape, print_line, print_table

_PERCENTILES = {"min": 0, "median": 50, "p90": 90, "p99": 99, "max": 100}


def benchmark(
    model_path: ModelArgument,
    num_threads: ThreadsOption = 1,
    num_runs: Annotated[int, typer.Option("--num_runs", min=1, help="Runs to time.")] = 100,
    warmup_runs: Annotated[int, typer.Option("--warmup_runs", min=0, help="Untimed runs before those.")] = 10,
    enable_op_profiling: Annotated[
        bool, typer.Option("--enable_op_profiling", help="Also show the time of each step.")
    ] = False,
) -> None:
    """Measure a model's load time, latency and memory."""
    start = time.perf_counter()
    model = LoadedModel(model_path, num_threads)
    model.interpreter.allocate_tensors()
    load_seconds = time.perf_counter() - start

    model.feed(make_up_inputs(model.inputs))
    latencies = model.time_runs(warmup_runs + num_runs)[warmup_runs:]
    rows = [("Load", format_duration(load_seconds))]
    for name, percentile in _PERCENTILES.items():
        rows.append((f"Latency, {name}", format_duration(float(np.percentile(latencies, percentile)))))
    if peak_bytes := _peak_memory():
        rows.append(("Peak memory", f"{peak_bytes / 1e6:.1f} MB"))
    print_line(f"{model_path.name}: {num_runs} run(s) on {num_threads} thread(s)")
    print_table(rows, "<>", indent="  ")
    if enable_op_profiling:
        print_line()
        _print_profile(model)


def _peak_memory() -> int | None:
    """Return the most bytes that the process has had resident, or None on Windows, which has no getrusage."""
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _print_profile(model: LoadedModel) -> None:
    steps = model.interpreter.profile()
    total_seconds = sum(step.seconds for step in steps)
    rows = [("Operators", "Shape", "Time", "Of total", "GMAC/s", "Of peak")]
    rows += [
        (
            step.operators,
            format_shape(step.shape),
            format_duration(step.seconds),
            f"{step.seconds / total_seconds:.1%}" if total_seconds else "-",
            f"{step.macs / step.seconds / 1e9:.1f}" if step.macs and step.seconds else "-",
            "-" if step.peak_share is None else f"{step.peak_share:.0%}",
        )
        for step in steps
    ]
    rows.append(("Total", "", format_duration(total_seconds), "", "", ""))
    print_table(rows, "<<>>>>")
