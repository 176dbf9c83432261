"""Times `invoke()` of every operator beside LiteRT (XNNPACK, one thread), on a small and a large tensor.

    python benchmarks/operators.py [--only 'REDUCE*' ...]

The exit status is 1 if an operator has no case, or a large case is over twice as slow as LiteRT.
"""

import argparse
import fnmatch
import sys
import time
import timeit
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from ai_edge_litert.interpreter import Interpreter as LiteRT
from operator_cases import cases

import litejit
import litejit.ops
from litejit.ops.core import REGISTRY

SMALL, LARGE = 4, 64
LIMIT = 2
ROUNDS, ROUND_SECONDS = 7, 0.004
WARM_UP_SECONDS = 0.06
"""Long enough for a stage whose shapes depend on data to be compiled."""
NOT_IN_LITERT = ["Flex*", "STABLEHLO_WHILE", "Table", "Landmarks2TransformMatrix", "Transform*"]


def matches(name, patterns):
    return any(fnmatch.fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def prepared(runtime, model):
    """A timer of CPU time, and how many calls make a round."""
    interpreter = runtime(model_content=model, num_threads=1)
    interpreter.allocate_tensors()
    for details, array in zip(interpreter.get_input_details(), model.examples[None], strict=True):
        interpreter.set_tensor(details["index"], array)
    calls, start = 0, time.process_time()
    while (elapsed := time.process_time() - start) < (ROUND_SECONDS if runtime is LiteRT else WARM_UP_SECONDS):
        interpreter.invoke()
        calls += 1
    return timeit.Timer(interpreter.invoke, timer=time.process_time), int(ROUND_SECONDS * calls / elapsed) + 1


def microseconds(model):
    """The best round of litejit and of LiteRT, which take turns."""
    timers = [prepared(runtime, model) for runtime in (litejit.Interpreter, LiteRT)]
    rounds = [[1e6 * timer.timeit(calls) / calls for timer, calls in timers] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", default=["*"], metavar="PATTERN", help="names of operators")
    patterns = parser.parse_args().only
    rows, missing = [], {name for name in REGISTRY if not matches(name, NOT_IN_LITERT)}
    for (name, dtype, small), (_, _, large) in zip(cases(SMALL), cases(LARGE), strict=True):
        missing.discard(name)
        if matches(name, patterns):
            times = microseconds(small), microseconds(large)
            rows.append((times[1][0] / times[1][1], name, dtype, times))
    if not rows:
        parser.error("no operator has such a name")
    print(
        f"{'':42}" + "".join(f"{size + ': litejit µs':>19}{'LiteRT µs':>11}{'ratio':>7}" for size in ("small", "large"))
    )
    for _, name, dtype, times in sorted(rows, reverse=True):
        print(
            f"{name:32}{dtype:10}"
            + "".join(f"{ours:19.1f}{theirs:11.1f}{ours / theirs:7.2f}" for ours, theirs in times)
        )
    slow = sum(ratio > LIMIT for ratio, *_ in rows)
    print(f"{slow} of {len(rows)} large cases take over {LIMIT} times as long as in LiteRT.")
    if missing:
        print("These operators have no case:", *sorted(missing))
    return 1 if slow or missing else 0


if __name__ == "__main__":
    sys.exit(main())
