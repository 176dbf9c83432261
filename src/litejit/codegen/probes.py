"""Small kernels for profiling: a stopwatch, and loops that run the multipliers at their peak."""

import itertools
from collections.abc import Sequence

import numpy as np

from litejit.codegen.language import Function, Index, Pointer, Vec, accumulate
from litejit.codegen.language.memory import operand_words
from litejit.codegen.targets import Target

PEAK_ROUNDS = 20_000
PEAK_SUMS = 12


def probe_functions(target: Target) -> dict[str, str]:
    """`lap`, and `peak1`, `peak2` and `peak4` for the element sizes that the target multiplies."""
    with Function().writing() as lap:
        _lap(target, *operand_words(2))
    functions = {"lap": lap.text("lap", 3)}
    for dtype in map(
        np.dtype, ["float32", "int16", *[target.machine.byte_type.name] * target.machine.multiplies_bytes]
    ):
        with Function().writing() as peak:
            _peak(target, operand_words(2)[0].to(dtype))
        functions[f"peak{dtype.itemsize}"] = peak.text(f"peak{dtype.itemsize}", 3)
    return functions


def _lap(target: Target, last: Pointer, total: Pointer) -> None:
    """Adds the ticks since the last lap to a total, and 1 to the count that follows it."""
    now = target.ticks()
    total.store(total.load() + now - last.load())
    (total + 1).store((total + 1).load() + 1)
    last.store(now)


def _peak(target: Target, memory: Pointer) -> None:
    machine, sums = target.machine, memory.to(np.float32 if memory.dtype.kind == "f" else np.int32)
    homes = [sums + position * machine.lanes for position in range(PEAK_SUMS)]
    size = machine.lanes * machine.group(memory.dtype.itemsize)
    weights = [(memory + column * size).load(size) for column in range(2)]

    def step(index: Index, totals: Sequence[Vec]) -> list[Vec]:
        # Each sum multiplies its own operands, as in a real tile, so that no product can be shared.
        inputs = [(memory + ((index & 1) + row) * size).load(size) for row in range(PEAK_SUMS // len(weights))]
        pairs = itertools.product(inputs, weights)
        return [target.multiply_add(total, *pair) for total, pair in zip(totals, pairs, strict=True)]

    totals = accumulate(PEAK_ROUNDS, [home.load(machine.lanes) for home in homes], step)
    for home, total in zip(homes, totals, strict=True):
        home.store(total)
