"""Times each step of a compiled stage, in place, with a stopwatch kernel after it."""

import copy
import ctypes
import dataclasses
import time
import timeit
from dataclasses import dataclass

import numpy as np

from litejit.codegen.probes import PEAK_ROUNDS, PEAK_SUMS, probe_functions
from litejit.codegen.targets import TARGETS
from litejit.evaluate import State, padded_zeros
from litejit.graph.nodes import Type
from litejit.native import Cpu
from litejit.native.llvm import Library, compile_object
from litejit.runtime.program import Step
from litejit.runtime.session import Session

SECONDS = 0.3


@dataclass(frozen=True)
class StepProfile:
    operators: str
    """What was fused into the step."""
    shape: tuple[int, ...]
    seconds: float
    macs: int
    peak_share: float | None
    """The step's multiply-adds a second, over the most that one core was measured to do."""


def profile(session: Session, state: State, cpu: Cpu) -> list[StepProfile]:
    """The median time of each step in one run. The runs change the state."""
    target = TARGETS[cpu.target](cpu.features)
    functions = probe_functions(target)
    probes = Library(compile_object(functions.values(), cpu), list(functions))
    steps = session.program.steps
    ticks = padded_zeros(Type((len(steps) + 3, 2), np.dtype(np.int64)))
    timed = copy.copy(session)
    timed.program = dataclasses.replace(session.program, steps=_with_laps(steps))
    timed.kernels = session.kernels | probes.addresses
    timed.bind(state, [ticks])

    timed.run()
    laps, first_tick, start = [], int(ticks[0, 0]), time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS:
        ticks[1:] = 0
        timed.run()
        laps.append(ticks[2:].copy())
    totals, (_, *counts) = np.median(laps, axis=0).T
    overhead, *seconds = totals * elapsed / (int(ticks[0, 0]) - first_tick)

    machine = target.machine
    sizes = {step.element_size for step in steps if step.macs}
    peaks = {size: _peak(probes.addresses[f"peak{size}"], machine.lanes * machine.group(size)) for size in sizes}
    profiles = []
    for step, gross, count in zip(steps, seconds, map(int, counts), strict=True):
        if step.origin and count:
            net, macs = max(float(gross - overhead * count), 1e-9), step.macs * count
            share = macs / net / peaks[step.element_size] if macs else None
            profiles.append(StepProfile(step.origin, tuple(step.shape), net, macs, share))
    return profiles


def _with_laps(steps: list[Step]) -> list[Step]:
    """Two laps come first: one starts the clock, and one times a lap. Each step's jump moves to its lap."""

    def lap(total: int, following: int) -> Step:
        return Step(following, symbol="lap", operands=((-1, 0), (-1, 16 * total)))

    timed = [lap(1, 1), lap(2, 2)]
    for position, step in enumerate(steps):
        timed.append(step._replace(following=len(timed) + 1, flag=None))
        timed.append(lap(3 + position, 2 + 2 * step.following)._replace(flag=step.flag, if_clear=2 + 2 * step.if_clear))
    return timed


def _peak(address: int, macs_per_instruction: int) -> float:
    memory = padded_zeros(Type((4096,), np.dtype(np.uint8)))
    operands = (ctypes.c_int64 * 2)(memory.ctypes.data, 0)
    kernel = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)
    return (
        PEAK_ROUNDS
        * PEAK_SUMS
        * macs_per_instruction
        / min(timeit.repeat(lambda: kernel(operands), number=1, repeat=50))
    )
