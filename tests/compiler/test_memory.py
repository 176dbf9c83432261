"""The planner of the arena, and the guard pages that other tests rely on."""

import ctypes
import itertools
import signal
import subprocess
import sys

import numpy as np
import pytest
from support import one_operator, run_litejit

from litejit.evaluate.arrays import OVERREAD, padded_zeros
from litejit.graph.nodes import Type
from litejit.passes.memory import ALIGNMENT, Buffer, aligned, pack

posix = pytest.mark.skipif(sys.platform == "win32", reason="guard pages need mprotect")


@pytest.mark.cases(10)
def test_buffers_in_use_together_do_not_overlap(rng):
    count, steps, longest = rng.integers(1, 150), rng.choice([5, 60, 400]), rng.choice([2, 20, 300])
    sizes, firsts = rng.integers(0, 2 ** rng.integers(1, 16, count)), rng.integers(steps, size=count)
    buffers = [*itertools.starmap(Buffer, np.stack([sizes, firsts, firsts + rng.integers(longest, size=count)], 1))]
    offsets, size = pack(buffers)
    placed = list(zip(offsets, buffers, strict=True))
    assert all(offset % ALIGNMENT == 0 and 0 <= offset <= size - buffer.size for offset, buffer in placed)
    for (start, a), (other_start, b) in itertools.combinations(placed, 2):
        if max(a.first, b.first) <= min(a.last, b.last):
            assert max(start, other_start) >= min(start + a.size, other_start + b.size)


def test_a_chain_needs_two_buffers():
    assert pack([Buffer(1000, step, step + 1) for step in range(200)])[1] == 2 * aligned(1000)


@posix
@pytest.mark.parametrize(("mode", "stray"), [("1", 128 + OVERREAD), ("start", -1)])
def test_a_stray_read_stops_the_process(monkeypatch, mode, stray):
    monkeypatch.setenv("LITEJIT_GUARD_PAGES", mode)
    program = f"""
import ctypes, numpy, resource
from litejit.evaluate import padded_zeros
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
array = padded_zeros(((128,), numpy.dtype("uint8")))
print(len(ctypes.string_at(array.ctypes.data, 128 + {OVERREAD})), flush=True)
ctypes.string_at(array.ctypes.data + {stray}, 1)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert int(done.stdout) == 128 + OVERREAD
    assert -done.returncode in (signal.SIGSEGV, signal.SIGBUS)


@posix
@pytest.mark.parametrize("stray", [-4, 36, 32 + OVERREAD])
def test_a_stray_write_fails_the_call(monkeypatch, target, stray):
    def damaged(type_: Type):
        array = padded_zeros(type_)
        ctypes.memset(array.ctypes.data + stray, 0, 4 * bool(array.size))
        return array

    monkeypatch.setenv("LITEJIT_GUARD_PAGES", "1")
    model = one_operator("NEG", [np.ones(9, np.float32)], np.float32)
    assert run_litejit(model)[0].tolist() == [-1] * 9
    monkeypatch.setattr("litejit.runtime.stage.padded_zeros", damaged)
    with pytest.raises(AssertionError, match=r"outside an array of float32 \[9\]"):
        run_litejit(model)
