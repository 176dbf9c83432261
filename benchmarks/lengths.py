"""Times a text model on inputs of many lengths: what a new length costs, what a known one costs, and the memory.

    python benchmarks/lengths.py MODEL [--longest 500]

Each input is [1, length] and holds ones. A cost is the time to resize, allocate and run, less that of a run.
"""

import argparse
import os
import resource
import tempfile
import time

import numpy as np

import litejit


def call(interpreter, length):
    start, inputs = time.perf_counter(), interpreter.get_input_details()
    for details in inputs:
        interpreter.resize_tensor_input(details["index"], [1, length])
    interpreter.allocate_tensors()
    for details in inputs:
        interpreter.set_tensor(details["index"], np.ones((1, length), details["dtype"]))
    interpreter.invoke()
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--longest", type=int, default=500)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    interpreter = litejit.Interpreter(options.model)
    for name in "new", "known":
        lengths = rng.permutation(options.longest) + 1
        costs = 1e3 * np.array([call(interpreter, n) - call(interpreter, n) for n in lengths.tolist()])
        figures = ", ".join(f"p{share} {np.percentile(costs, share):.1f}" for share in (50, 90, 100))
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{name} lengths, ms: {figures}; {(costs > 150).sum()} over 150; peak memory {megabytes} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["LITEJIT_CACHE_DIR"]:
        main()
