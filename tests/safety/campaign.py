"""Runs damaged models in a worker process, under a memory and a time cap, and records how each one ends.

Case n is decided by the seed, n and the corpus alone. The log has a line of JSON for each case, so a campaign resumes.
"""

import json
import math
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np
from safety.damage import damaged

import litejit
from litejit.format import read_model

MEMORY_CAP = 3 << 30
CPU_SECONDS = 10
LOOP_SECONDS = 1
LARGE_INPUT = 1 << 24
"""Inputs of more elements are allocated, but the model is not invoked."""
ACCEPTED = {"result", "allocated", "ValueError", "RuntimeError", "endless loop"}
CASES_PER_WORKER = 2000


class OutOfTime(BaseException):
    pass


def case(corpus, seed, number):
    generator = random.Random(f"{seed} {number}")
    return damaged(generator, generator.choice(corpus).read_bytes())


def _fill(interpreter, details, rng, wild):
    """Small values pass the checks of indices and shapes. Wild ones are any bits at all."""
    shape, dtype = tuple(details["shape"]), np.dtype(details["dtype"])
    if dtype.kind in "SO":
        value = np.full(shape, b"a b", object)
    elif wild and dtype.kind != "b":
        value = np.frombuffer(rng.bytes(math.prod(map(int, shape)) * dtype.itemsize), dtype).reshape(shape)
    else:
        value = rng.integers(0, rng.integers(2, 5), shape, np.uint8).astype(dtype)
    interpreter.set_tensor(details["index"], value)


def use(content):
    """Does with a model what an application would."""
    interpreter = litejit.Interpreter(model_content=content)
    interpreter.allocate_tensors()
    interpreter.get_tensor_details()
    inputs, rng = interpreter.get_input_details(), np.random.default_rng(0)
    if any(math.prod(max(int(n), 1) for n in details["shape"]) > LARGE_INPUT for details in inputs):
        return "allocated"
    if _has_loop(content):
        signal.setitimer(signal.ITIMER_PROF, LOOP_SECONDS)
    for wild in False, True:
        for details in inputs:
            _fill(interpreter, details, rng, wild)
        try:
            interpreter.invoke()
        except RuntimeError:
            if not wild:
                raise
    for details in interpreter.get_output_details():
        interpreter.tensor(details["index"])()
    return "result"


def _has_loop(content):
    return any(node.name.endswith("WHILE") for graph in read_model(content).subgraphs for node in graph.operators)


def _kind(content, error, cause):
    """A ValueError from inside the compiler is a fault too: by then the model has been checked."""
    functions = {frame.name for each in (error, cause) for frame in traceback.extract_tb(each.__traceback__)}
    if isinstance(error, OutOfTime):
        return "endless loop" if "invoke" in functions and _has_loop(content) else "out of time"
    if (
        "compile_graph" in functions
        and not functions & {"check_count", "check_shape"}
        and not isinstance(cause, MemoryError)
    ):
        return "compiler error"
    return type(error).__name__


def outcome_of(content):
    """How the use of a model ends, the message, and the type and place of the exception that began it."""
    try:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            return use(content), "", ""
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except (Exception, OutOfTime) as error:
        cause = error
        while cause.__cause__:
            cause = cause.__cause__
        frames = traceback.extract_tb(cause.__traceback__)
        places = " < ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames[:-4:-1])
        return _kind(content, error, cause), str(error)[:300], f"{type(cause).__name__} {places}"


def _stop(*_):
    raise OutOfTime


def _work(corpus, seed, numbers, log):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, _stop)
    warnings.simplefilter("error")
    for number in numbers:
        start = time.process_time()
        # Python's timer cannot interrupt native code. This limit ends the process.
        hard = resource.getrlimit(resource.RLIMIT_CPU)[1]
        resource.setrlimit(resource.RLIMIT_CPU, (int(start) + 2 * CPU_SECONDS, hard))
        _record(log, number, *outcome_of(case(corpus, seed, number)), time.process_time() - start)


def _record(log, number, outcome, message, cause="", seconds=0):
    entry = {"case": number, "outcome": outcome, "message": message, "cause": cause, "seconds": round(seconds, 3)}
    with log.open("a") as file:
        print(json.dumps(entry), file=file)


def read_log(log):
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def corpus_in(folder):
    return sorted(folder.glob("*.tflite"))


def run(folder, seed, numbers, log):
    """Runs those cases that the log lacks, on the models in a folder, and returns the whole log."""

    def remaining():
        done = {entry["case"] for entry in read_log(log)}
        return [number for number in numbers if number not in done]

    while batch := remaining()[:CASES_PER_WORKER]:
        with tempfile.TemporaryDirectory() as cache:
            settings = {
                "LITEJIT_CACHE_DIR": cache,
                "OPENBLAS_NUM_THREADS": "1",
                "PYTHONPATH": os.pathsep.join(sys.path),
            }
            command = [sys.executable, "-m", "safety.campaign", *map(str, (folder, log, seed, *batch))]
            status = subprocess.run(command, env=os.environ | settings).returncode
        if status > 0:
            raise RuntimeError("the worker itself failed")
        if status:
            _record(log, remaining()[0], "crash", signal.Signals(-status).name)
    return read_log(log)


if __name__ == "__main__":
    _work(corpus_in(Path(sys.argv[1])), sys.argv[3], map(int, sys.argv[4:]), Path(sys.argv[2]))
