"""LOGISTIC and TANH of int16, interpolated in the table of the logistic function that LiteRT uses for both."""

from functools import cache

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array, Expr, select
from litejit.ops.arithmetic.elements import power_of_two, require_scales
from litejit.ops.core import Tensor

_LAST = 255
_RAISED = """
    4 8 12 14 15 16 17 19 20 21 22 25 27 28 29 30 31 33 34 35 37 39 40 41 43 44 45 46 49 50 54 62 63 64 66 82 86 93
    100 103 112 116 135 255
"""
"""The entries that LiteRT has one above the nearest integer."""


@cache
def _entries_and_slopes() -> Array:
    """Each int32 holds 65536 * logistic(index / 24), with the rise to the next entry in its upper half."""
    entries: Array = np.rint(65536 / (1 + np.exp(-np.arange(_LAST + 1) / 24))).astype(np.int32)
    entries[list(map(int, _RAISED.split()))] += 1
    return np.asarray(entries[:-1] | np.diff(entries) << 16)


def _interpolate(position: Expr, fraction_bits: int, beyond: int) -> Expr:
    """The table at the magnitude of a position. Both the position and the result have these fraction bits."""
    index, fraction = abs(position) >> fraction_bits, abs(position) & (2**fraction_bits - 1)
    pair = scalar.lookup(_entries_and_slopes(), index)
    return select(index < _LAST, ((pair & 0xFFFF) << fraction_bits) + fraction * (pair >> 16), beyond)


def _position(stored: Expr, x: Tensor, output: Tensor, exact_exponents: tuple[int, ...]) -> Expr:
    """The real input times 3 * 4096. A scale near two to one of the exponents is taken as exactly that."""
    require_scales(x, output)
    zero_points = x.zero_point, output.zero_point
    require(not any(zero_points), f"int16 zero points must be 0, not {zero_points}")
    require(power_of_two(output.scale) == -15, f"the output's scale must be 1/32768, not {output.scale}")
    exponent = power_of_two(x.scale)
    multiplier, shift = 3 * 4096 * (2.0**exponent if exponent in exact_exponents else float(x.scale)), 0
    while multiplier <= 32767 / 2 and shift <= 30:
        multiplier, shift = multiplier * 2, shift + 1
    steps = stored.cast(np.int32)
    if multiplier >= 2**15:  # Four steps then pass the table's end, and more could wrap.
        steps, multiplier = scalar.clamp(steps, -4, 4), min(multiplier, 2**17)
    return (steps * int(multiplier) + (1 << shift >> 1)) >> shift


def logistic(x: Tensor, output: Tensor) -> Value:
    def formula(stored: Expr) -> Expr:
        position = _position(stored, x, output, (-12,))
        upper = _interpolate(position, 9, 0x7FFF << 10)
        return ((select(position < 0, (2**25 - 1) - upper, upper) + 2**9) >> 10).cast(np.int16)

    return trace.elementwise(formula, x)


def tanh(x: Tensor, output: Tensor) -> Value:
    """tanh(x) = 2 * logistic(2 * x) - 1."""

    def formula(stored: Expr) -> Expr:
        position = _position(stored, x, output, (-12, -11))
        upper = _interpolate(position, 8, 0xFFFF << 8) - 2**23
        return ((select(position < 0, ~upper, upper) + 2**7) >> 8).cast(np.int16)

    return trace.elementwise(formula, x)
