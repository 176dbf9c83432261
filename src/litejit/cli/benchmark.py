"""`litejit benchmark`."""

import dataclasses
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from litejit.cli import flags
from litejit.cli.litert import blaming_litert, open_in_litert
from litejit.cli.progress import ModelWithProgress
from litejit.cli.shapes import InputLayer, InputLayerShape, resized_inputs
from litejit.cli.terminal import format_duration, format_size, print_json, print_line, print_table
from litejit.media.inputs import make_up_inputs
from litejit.media.tensors import Array, format_shape

if TYPE_CHECKING:
    from litejit.runtime.profile import StepProfile

_PERCENTILES = {"min": 0, "median": 50, "p90": 90, "p99": 99, "max": 100}


def benchmark(
    model_path: Annotated[Path | None, typer.Argument(metavar="MODEL", help="A .tflite file.")] = None,
    graph: Annotated[Path | None, typer.Option(metavar="MODEL", help="The same, as benchmark_model takes it.")] = None,
    num_threads: flags.Threads = 1,
    num_runs: Annotated[int, typer.Option("--num_runs", min=1, help="Runs to time.")] = 100,
    warmup_runs: Annotated[int, typer.Option("--warmup_runs", min=0, help="Untimed runs before those.")] = 10,
    input_layer: InputLayer = None,
    input_layer_shape: InputLayerShape = None,
    enable_op_profiling: Annotated[
        bool, typer.Option("--enable_op_profiling", help="Also show the time of each step.")
    ] = False,
    compare: Annotated[bool, typer.Option("--compare", help="Also time LiteRT, if it is installed.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Measure a model's load time, latency and memory."""
    if not (path := model_path or graph) or (model_path and graph):
        raise typer.BadParameter("give one model, as MODEL or as --graph")
    start = time.perf_counter()
    model = ModelWithProgress(path, num_threads)
    tensors = resized_inputs(model, input_layer, input_layer_shape)
    model.compile([tensor.shape for tensor in tensors])
    load_seconds = time.perf_counter() - start

    model.feed(arrays := make_up_inputs(tensors))
    timings = [_timing(load_seconds, model.interpreter.invoke, warmup_runs, num_runs)]
    report = {"runs": num_runs, "threads": num_threads, **timings[0], "peak_memory_bytes": _peak_memory()}
    steps = model.interpreter.profile() if enable_op_profiling else None
    if compare:
        timings.append(_time_litert(model.content, arrays, num_threads, warmup_runs, num_runs))
        ours, theirs = (timing["latency_seconds"]["median"] for timing in timings)
        report |= {"litert": timings[1], "speed_up": theirs / ours}
    if as_json:
        print_json(report | ({} if steps is None else {"profile": list(map(dataclasses.asdict, steps))}))
        return
    print_line(f"{path.name}: {num_runs} run(s) on {num_threads} thread(s)")
    _print_report(report, timings)
    if steps is not None:
        print_line()
        _print_profile(steps)


def plain_switches(arguments: Sequence[str]) -> list[str]:
    """benchmark_model gives its switches a value, as in --enable_op_profiling=true."""
    switch = "--enable_op_profiling"
    meanings = {f"{switch}=true": [switch], f"{switch}=1": [switch], f"{switch}=false": [], f"{switch}=0": []}
    return [word for argument in arguments for word in meanings.get(argument, [argument])]


def time_runs(invoke: Callable[[], None], count: int) -> Array:
    """Return the seconds that each of `count` calls took."""
    seconds = np.empty(count)
    for run in range(count):
        start = time.perf_counter()
        invoke()
        seconds[run] = time.perf_counter() - start
    return seconds


def _timing(load_seconds: float, invoke: Callable[[], None], warmup_runs: int, num_runs: int) -> dict[str, Any]:
    seconds = time_runs(invoke, warmup_runs + num_runs)[warmup_runs:]
    latencies = {name: float(np.percentile(seconds, percentile)) for name, percentile in _PERCENTILES.items()}
    return {"load_seconds": load_seconds, "latency_seconds": latencies}


def _time_litert(content: bytes, arrays: Sequence[Array], threads: int, warmup_runs: int, runs: int) -> dict[str, Any]:
    start = time.perf_counter()
    peer = open_in_litert(content, arrays, "AUTO", num_threads=threads)
    with blaming_litert():
        return _timing(time.perf_counter() - start, peer.invoke, warmup_runs, runs)


def _peak_memory() -> int | None:
    """Return the most bytes that the process has had resident, or None on Windows, which has no getrusage."""
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _print_report(report: dict[str, Any], timings: Sequence[dict[str, Any]]) -> None:
    blanks = [""] * (len(timings) - 1)
    rows = [["", "litejit", "LiteRT"]] if blanks else []
    rows.append(["Load", *(format_duration(timing["load_seconds"]) for timing in timings)])
    for name in _PERCENTILES:
        rows.append([f"Latency, {name}", *(format_duration(timing["latency_seconds"][name]) for timing in timings)])
    if report["peak_memory_bytes"]:
        rows.append(["Peak memory", format_size(report["peak_memory_bytes"]), *blanks])
    if "speed_up" in report:
        rows.append(["Speed-up", f"{report['speed_up']:.2f}x", *blanks])
    print_table(rows, "<" + ">" * len(timings), indent="  ")


def _print_profile(steps: Sequence["StepProfile"]) -> None:
    total_seconds = sum(step.seconds for step in steps)
    # The operators come last, since one step may fuse dozens.
    rows = [("Time", "Of total", "GMAC/s", "Of peak", "Shape", "Operators")]
    rows += [
        (
            format_duration(step.seconds),
            f"{step.seconds / total_seconds:.1%}" if total_seconds else "-",
            f"{step.macs / step.seconds / 1e9:.1f}" if step.macs and step.seconds else "-",
            "-" if step.peak_share is None else f"{step.peak_share:.0%}",
            format_shape(step.shape),
            step.operators,
        )
        for step in steps
    ]
    rows.append((format_duration(total_seconds), "", "", "", "", "Total"))
    print_table(rows, ">>>><<")
