"""Times what a call costs in Python, beside LiteRT, on a model of one small ADD.

    python benchmarks/call_overhead.py

Each figure is the least of many short rounds, in which the runtimes take turns. It needs the dev dependencies.
"""

import sys
import timeit
from pathlib import Path

import numpy as np
from ai_edge_litert import interpreter as litert

import litejit

ROUNDS, CALLS, FRAMES = 500, 200, 1000
STATEMENTS = {
    "set_tensor": "it.set_tensor(0, x)",
    "invoke": "it.invoke()",
    "get_tensor": "it.get_tensor(2)",
    "all three": "it.set_tensor(0, x); it.invoke(); it.get_tensor(2)",
    "signature call": "runner(x=x)",
}


def one_add(x):
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    from support import Const, Graph, Input, build_model

    graph = Graph(signature="add")
    return bytes(build_model(graph.returns(graph.op("ADD", [Input(x, name="x"), Const(x)], np.float32))))


def nanoseconds(statement, *scopes, calls=CALLS):
    timers = [timeit.Timer(statement, globals=scope) for scope in scopes]
    return np.min([[timer.timeit(calls) for timer in timers] for _ in range(ROUNDS)], axis=0) / calls * 1e9


def main():
    x = np.ones((1, 16), np.float32)
    content, scopes = one_add(x), []
    for runtime in litejit, litert:
        # LiteRT refuses to invoke an interpreter that has a signature runner.
        it, other = (runtime.Interpreter(model_content=content) for _ in range(2))
        it.allocate_tensors()
        scopes.append({"it": it, "runner": other.get_signature_runner(), "x": x})
    print(f"{'ns':24}{'litejit':>9}{'LiteRT':>9}")
    for name, statement in STATEMENTS.items():
        ours, theirs = nanoseconds(statement, *scopes)
        print(f"{name:24}{ours:9.0f}{theirs:9.0f}")
    scope = {"model": litejit.load(content), "x": x, "frames": np.stack([x] * FRAMES)}
    print(f"{'model(x)':24}{nanoseconds('model(x)', scope)[0]:9.0f}")
    print(f"{'a frame of model.stream':24}{nanoseconds('model.stream(frames)', scope, calls=2)[0] / FRAMES:9.0f}")


if __name__ == "__main__":
    main()
