"""Compares the CPU time of the NumPy evaluator with LiteRT's, on one thread.

python benchmarks/evaluator.py MODEL...
"""

import os
import sys
import time
import timeit
from pathlib import Path

os.environ.update(LITEJIT_TARGET="numpy", OPENBLAS_NUM_THREADS="1")  # NumPy reads the second as it is imported.

import numpy as np
from ai_edge_litert import interpreter as litert
from models import random_input

import litejit


def milliseconds(interpreter):
    interpreter.allocate_tensors()
    for details in interpreter.get_input_details():
        interpreter.set_tensor(details["index"], random_input(details, 1, np.random.default_rng(0)))
    return 1e3 * min(timeit.repeat(interpreter.invoke, timer=time.process_time, number=1, repeat=10))


for path in sys.argv[1:]:
    own, peer = (milliseconds(runtime.Interpreter(path, num_threads=1)) for runtime in (litejit, litert))
    print(f"| {Path(path).stem} | {own:.0f} ms | {peer:.1f} ms | {own / peer:.0f}x |")
