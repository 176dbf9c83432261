"""Times any models beside LiteRT (XNNPACK) and OpenVINO, and prints a Markdown table.

    python benchmarks/models.py MODEL_OR_FOLDER... [--threads 2] [--chart speed.svg]

A call sets the inputs, invokes and copies the outputs. Each model gets a process of its own, in which the
runtimes take turns; a figure is the median of nine turns. A peer that is not installed, or that cannot run a
model, is left out. Integer inputs wider than 16 bits are taken for indices, and get 0 or 1.
"""

import argparse
import contextlib
import importlib
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import litejit

TURNS, TURN_SECONDS = 9, 0.06
MOST_COUNTED = 5
"""So that one very slow path of a peer does not hide the other models in the mean or the chart."""
PEERS = ("LiteRT", "OpenVINO")


def random_input(details, length, rng):
    """An open dimension other than the first gets the length."""
    sizes = enumerate(zip(details["shape"], details["shape_signature"], strict=True))
    shape = [length if axis and declared == -1 and size == 1 else size for axis, (size, declared) in sizes]
    dtype = np.dtype(details["dtype"])
    if dtype.kind == "S":
        return np.full(shape, b"a good film")
    if dtype.kind in "fc":
        return rng.uniform(-1, 1, shape).astype(dtype)
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind != "b" and dtype.itemsize <= 2 else (0, 1)
    return np.asarray(rng.integers(low, high, shape, endpoint=True), dtype)


def interpreter_call(module, model, threads, signature, inputs):
    interpreter = importlib.import_module(module).Interpreter(model_path=str(model), num_threads=threads)
    if signature:
        runner = interpreter.get_signature_runner(signature)
        return lambda: runner(**inputs)
    pairs = [(details["index"], inputs[details["name"]]) for details in interpreter.get_input_details()]
    for index, array in pairs:
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    outputs = [details["index"] for details in interpreter.get_output_details()]

    def call():
        for index, array in pairs:
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return call


def openvino_call(model, threads, signature, inputs):
    import openvino

    if signature:
        raise NotImplementedError("OpenVINO runs only the first subgraph")
    core, arrays = openvino.Core(), list(inputs.values())
    graph = core.read_model(str(model))
    graph.reshape({port: list(array.shape) for port, array in enumerate(arrays)})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    settings |= {"ENABLE_HYPER_THREADING": True, "ENABLE_CPU_PINNING": False}
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    return lambda: request.infer(arrays, share_inputs=True)


def seconds_per_call(call):
    time.sleep(0.02)  # The last runtime's threads stop spinning.
    call()
    count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < TURN_SECONDS:
        call(), call()
        count += 2
    return elapsed / count


def measure(model, signature, threads, length):
    interpreter, rng = litejit.Interpreter(model_path=model), np.random.default_rng(0)
    details = {x["name"]: x for x in interpreter.get_input_details()}
    details = interpreter.get_signature_runner(signature).get_input_details() if signature else details
    arguments = model, threads, signature, {name: random_input(x, length, rng) for name, x in details.items()}
    calls = {"litejit": interpreter_call("litejit", *arguments)}
    for peer in PEERS:
        with contextlib.suppress(Exception):
            call = interpreter_call("ai_edge_litert.interpreter", *arguments) if peer == "LiteRT" else None
            call = call or openvino_call(*arguments)
            call()
            calls[peer] = call
    turns = [{name: seconds_per_call(call) for name, call in calls.items()} for _ in range(TURNS)]
    return {name: statistics.median(turn[name] for turn in turns) for name in calls}


def draw(speed_ups, path, threads):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "litejit", "font.size": 9, "text.parse_math": False}
    names = sorted(speed_ups, key=speed_ups.get)
    figure, axes = plt.subplots(figsize=(8, 1 + 0.19 * len(names)), layout="constrained")
    bars = axes.barh(names, [min(speed_ups[name], MOST_COUNTED) for name in names], color="#3b75af")
    axes.bar_label(bars, [f" {speed_ups[name]:.1f}" for name in names])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel=f"Speed-up over the faster of LiteRT and OpenVINO, {threads} thread(s)", ylim=(-1, len(names)))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--length", type=int, default=128, help="of a dimension that the model leaves open")
    parser.add_argument("--chart", type=Path, help="draws the speed-ups; needs matplotlib")
    options, speed_ups = parser.parse_args(), {}
    print("| Model | litejit, µs | LiteRT, µs | OpenVINO, µs | Speed-up |\n| --- | ---: | ---: | ---: | ---: |")
    for model in (each for x in options.models for each in (sorted(x.glob("*.tflite")) if x.is_dir() else [x])):
        signatures = list(litejit.Interpreter(model_path=model).get_signature_list())
        for signature in signatures if len(signatures) > 1 else [None]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                times = process.submit(measure, model, signature, options.threads, options.length).result()
            name, peers = model.stem + (f" ({signature})" if signature else ""), [times[p] for p in PEERS if p in times]
            if peers:
                speed_ups[name] = min(peers) / times["litejit"]
            cells = [f"{times[runtime] * 1e6:,.1f}" if runtime in times else "" for runtime in ("litejit", *PEERS)]
            print(f"| {name} | {' | '.join(cells)} | {f'{speed_ups[name]:.2f}' if peers else ''} |", flush=True)
    if speed_ups:
        mean = statistics.geometric_mean(min(speed_up, MOST_COUNTED) for speed_up in speed_ups.values())
        print(f"\nGeometric mean of {len(speed_ups)}, each counted as at most {MOST_COUNTED}: {mean:.2f}")
    if options.chart:
        draw(speed_ups, options.chart, options.threads)


if __name__ == "__main__":
    main()
