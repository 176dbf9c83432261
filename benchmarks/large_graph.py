"""Shows how load time and memory grow: a transformer with as many operators as MobileBERT, and one with ten times that.

Each is loaded in a new process with an empty cache. The layers are narrow, so the figures measure the graph and not
its weights. The time is CPU time, and the memory is the growth of the peak resident size.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import litejit

MOBILEBERT_OPERATORS = 1100
TOKENS, WIDTH, HEADS = 16, 32, 4


def layer():
    from support import Const, Graph, build_model

    graph, rng = Graph(np.zeros((TOKENS, WIDTH), np.float32)), np.random.default_rng(0)

    def op(name, *inputs, **options):
        return graph.op(name, inputs, np.float32, **options)

    def weights(*shape):
        return Const(rng.normal(0, 0.1, shape).astype(np.float32))

    def dense(x, **options):
        return op("FULLY_CONNECTED", x, weights(WIDTH, WIDTH), weights(WIDTH), **options)

    def heads(x):
        return op("TRANSPOSE", op("RESHAPE", dense(x), Const([TOKENS, HEADS, -1])), Const([1, 0, 2]))

    def residual(x, y):
        return op("ADD", op("MUL", op("ADD", x, y), weights(WIDTH)), weights(WIDTH))

    (x,) = graph.inputs
    scores = op("SOFTMAX", op("BATCH_MATMUL", heads(x), heads(x), adj_y=True), beta=1.0)
    mixed = op("TRANSPOSE", op("BATCH_MATMUL", scores, heads(x)), Const([1, 0, 2]))
    x = residual(x, dense(op("RESHAPE", mixed, Const([TOKENS, WIDTH]))))
    x = residual(x, dense(dense(x, fused_activation_function="RELU")))
    return build_model(graph.returns(x)), len(graph.operators)


def load(path):
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    interpreter = litejit.Interpreter(path)
    interpreter.allocate_tensors()
    interpreter.invoke()
    return time.process_time() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main():
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from safety.large import repeated

    content, size = layer()
    print("operators  CPU s  MiB")
    with tempfile.TemporaryDirectory() as folder:
        for count in 1, MOBILEBERT_OPERATORS // size, 10 * (MOBILEBERT_OPERATORS // size):
            path = Path(folder, "model.tflite")
            path.write_bytes(repeated(content, count))
            print(f"{count * size:9}", end="", flush=True)
            # A shell in between keeps the child from inheriting this process's peak.
            command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, __file__, path]
            subprocess.run(command, env=os.environ | {"LITEJIT_CACHE_DIR": f"{folder}/{count}"}, check=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print("{:7.1f}{:5.0f}".format(*load(sys.argv[1])))
    else:
        main()
