"""No calling pattern gives a wrong result, crashes, hangs or leaks."""

import gc
import subprocess
import sys
import textwrap
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import Const, Input, assert_same, one_operator
from support.models import dense, index_of, lookup, repeated_product, running_total

import litejit
from litejit.native import chosen_cpu

needs_code = pytest.mark.skipif(chosen_cpu() is None, reason="concerns compiled code")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or /proc")
WIDE, WEIGHTS = dense(256, rows=4)

PRELUDE = """
import gc, os, signal, sys, threading, time
import numpy as np
import litejit
content = open(sys.argv[1], "rb").read()
def megabytes():
    gc.collect()
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
"""


@pytest.fixture
def run_alone(tmp_path):
    """Runs a program, in which `content` is the model, in a process of its own."""

    def run(content, program):
        (path := tmp_path / "model.tflite").write_bytes(content)
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program), path]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr

    return run


def in_threads(work, count=4):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(count) as threads:
            return list(threads.map(work, range(count)))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("kind", ["signature", "load", "stream", "own interpreters"])
def test_each_thread_gets_its_own_result(kind):
    model = litejit.load(WIDE, num_threads=2)
    runner = model.interpreter.get_signature_runner()

    def work(number):
        x = np.full((3 + number % 2, 256), number + 1, np.float32)
        call = {
            "signature": lambda x: runner(x=x)["output0"],
            "load": model,
            "stream": lambda x: model.stream([x, x])[1],
            "own interpreters": litejit.load(WIDE, num_threads=2),
        }[kind]
        expected = np.maximum(x @ WEIGHTS.T, 0)
        return all(np.array_equal(call(x), expected) for _ in range(200))

    assert all(in_threads(work))


def test_no_update_of_state_is_lost():
    model, x = litejit.load(running_total()), np.ones((1, 4), np.float32)
    totals = in_threads(lambda _: [-model(x)[0, 0] for _ in range(500)])
    assert sorted(np.ravel(totals)) == list(range(1, 2001))


@pytest.mark.parametrize("content", [WIDE, running_total(), lookup()], ids=["pool", "state", "indices"])
def test_threads_that_misuse_one_interpreter_do_not_crash_it(content, run_alone):
    program = """
        it = litejit.Interpreter(model_content=content, num_threads=2)
        [x], [y] = it.get_input_details(), it.get_output_details()
        zeros, far = np.zeros(x["shape"], x["dtype"]), np.full(x["shape"], 2**29, x["dtype"])
        def resize():
            for shape in [2, *x["shape"][1:]], x["shape"]:
                it.resize_tensor_input(0, shape)
                it.allocate_tensors()
        def call(value):
            return lambda: (it.set_tensor(0, value), it.invoke(), it.get_tensor(y["index"]))
        def keep_doing(action):
            while time.monotonic() < end:
                try:
                    action()
                except (ValueError, RuntimeError):
                    pass
        threading.excepthook = lambda error: (print(error, file=sys.stderr), os._exit(1))
        resize()
        sys.setswitchinterval(1e-5)
        end = time.monotonic() + 1
        stream = lambda: litejit.Model(it).stream(np.stack([zeros] * 50))
        actions = call(zeros), call(far), it.invoke, resize, it.reset_all_variables, stream
        threads = [threading.Thread(target=keep_doing, args=[action]) for action in actions]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        resize(), it.reset_all_variables()
        assert not call(zeros)()[2].any()
    """
    run_alone(content, program)


@needs_code
def test_separate_interpreters_run_at_once():
    """One finishes many calls while the other is inside one."""
    slow, quick = (litejit.load(repeated_product(64)) for _ in range(2))
    x = np.ones((64, 64), np.float32)
    slow(1, x), quick(1, x)
    thread, calls = threading.Thread(target=slow, args=[16_000, x]), 0
    thread.start()
    while thread.is_alive():
        calls += quick(1, x).all()
    assert calls > 20


@needs_code
def test_interpreters_share_code_and_weights_until_the_last_goes():
    models = [litejit.load(bytearray(dense(24)[0])) for _ in range(2)]
    for model in models:
        model(np.ones((1, 24), np.float32))
    first, second = (model.interpreter._main.first.session for model in models)
    assert first.program is second.program
    assert first.kernels is second.kernels
    assert models[0].interpreter._model is models[1].interpreter._model
    program = weakref.ref(first.program)
    del model, models, first, second
    gc.collect()
    assert program() is None


@needs_linux
def test_fork_while_another_thread_is_calling(run_alone):
    program = """
        model, x = litejit.load(content, num_threads=2), np.ones((4, 256), np.float32)
        expected = model(x)
        def keep_calling():
            while True:
                model(x)
        threading.Thread(target=keep_calling, daemon=True).start()
        for _ in range(10):
            if not (child := os.fork()):
                signal.alarm(60)
                results = [model(x) for _ in range(50)] + [model(x[:2])]
                os._exit(not all(np.array_equal(y, expected[: len(y)]) for y in results))
            assert os.waitpid(child, 0)[1] == 0
    """
    run_alone(WIDE, program)


@needs_linux
@pytest.mark.parametrize("width", [2, 512], ids=["light rounds", "heavy rounds"])
def test_ctrl_c_stops_a_loop(width, run_alone):
    program = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model, x = litejit.load(content, num_threads=2), np.ones(({width}, {width}), np.float32)
        model(1, x)
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        start = time.monotonic()
        try:
            model(2**31 - 1, x)
            sys.exit("The loop ended.")
        except KeyboardInterrupt:
            assert time.monotonic() - start < 4
        assert np.array_equal(model(2, x), x)
    """
    run_alone(repeated_product(width), program)


def test_an_interpreter_works_after_a_failure(target):
    interpreter = litejit.Interpreter(model_content=lookup())
    interpreter.allocate_tensors()
    for index in 1, 2:
        interpreter.set_tensor(0, np.int32([7]))
        with pytest.raises(RuntimeError, match="index 7"):
            interpreter.invoke()
        interpreter.set_tensor(0, np.int32([index]))
        interpreter.invoke()
        assert interpreter.get_tensor(2).tolist() == [10 * index]


def test_constants_cannot_be_written():
    nibbles = one_operator("DEQUANTIZE", [Const(np.int8([1, 2]), scale=1.0, type="INT4", name="weights")], np.float32)
    for content in WIDE, nibbles:
        interpreter = litejit.Interpreter(model_content=content)
        interpreter.allocate_tensors()
        index = index_of(interpreter, "weights")
        before = interpreter.get_tensor(index)
        with pytest.raises(ValueError, match="constant"):
            interpreter.set_tensor(index, before * 0)
        with pytest.raises(ValueError, match="read-only"):
            interpreter.tensor(index)()[...] = 0
        interpreter.get_tensor(index)[...] = 0
        assert_same(interpreter.get_tensor(index), before)


def test_a_view_outlives_its_interpreter():
    x = np.arange(1 << 20, dtype=np.float32)
    interpreter = litejit.Interpreter(model_content=one_operator("NEG", [Input(x)], np.float32))
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, x)
    interpreter.invoke()
    views = [interpreter.tensor(index)() for index in (0, 1)]
    interpreter.resize_tensor_input(0, [3])
    interpreter.allocate_tensors()
    del interpreter
    gc.collect()
    assert all(np.ones_like(x).all() for _ in range(8))  # These would take freed memory.
    assert_same(views, [x, -x])


def test_the_file_may_change_after_loading(tmp_path):
    (path := tmp_path / "model.tflite").write_bytes(WIDE)
    model, x = litejit.load(path), np.ones((4, 256), np.float32)
    with path.open("r+b") as file:
        file.write(bytes(len(WIDE)))
    assert_same(model(x), np.maximum(x @ WEIGHTS.T, 0))
    path.unlink()
    assert_same(model(x[:1]), np.maximum(x[:1] @ WEIGHTS.T, 0))


@needs_linux
@needs_code
def test_thousands_of_interpreters_leak_nothing(run_alone):
    program = """
        x = np.ones((512, 32), np.float32)
        def use(count):
            for number in range(count):
                litejit.load(content, num_threads=1 if number % 10 else 2)(x)
            end = time.monotonic() + 10
            while threading.active_count() > 1 and time.monotonic() < end:
                time.sleep(0.01)
            return megabytes(), threading.active_count(), len(open("/proc/self/maps").readlines())
        before, after = use(300), use(2000)
        assert after[0] - before[0] < 2 and after[1] == 1 and after[2] - before[2] < 50, (before, after)
    """
    run_alone(dense(32, rows=512)[0], program)


@needs_linux
@needs_code
def test_a_million_calls_keep_memory_flat(run_alone):
    program = """
        model, x = litejit.load(content), np.zeros((1, 4), np.float32)
        it, [y] = model.interpreter, model.interpreter.get_output_details()
        def use(count):
            for _ in range(count // 10):
                model(x)
            for _ in range(count):
                it.set_tensor(0, x), it.invoke(), it.get_tensor(y["index"])
            return megabytes()
        before, after = use(1000), use(1_000_000)
        assert after - before < 1, (before, after)
    """
    run_alone(running_total(), program)
