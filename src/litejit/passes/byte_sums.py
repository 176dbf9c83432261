"""Replaces a rescaled sum of two bytes, as in a quantised ADD, by one linear form that gives the same bytes.

The form is (a * A + b * B + C) >> shift, with factors of 30 bits. Each factor is split in two halves,
so that it takes two multiply-adds of 16-bit pairs. C is chosen by trying all 65,536 pairs of bytes.
"""

import math

import numpy as np

from litejit.evaluate import evaluate_formula
from litejit.graph import scalar
from litejit.graph.bounds import bounds, within
from litejit.graph.scalar import Expr
from litejit.passes.tables import abstracted

_HALF = 15


def linearize_byte_sum(steps: Expr, low: int, high: int) -> Expr | None:
    """An expression that equals `steps` wherever both are clamped to the bounds, or None."""
    slopes = _slopes(steps) if steps.op == "rescale" else {}
    if len(slopes) != 2 or not all(within(bounds(byte), (-255, 255)) for byte in slopes):
        return None
    shift = min(_HALF - math.frexp(max(map(abs, slopes.values())) * 1.001)[1], _HALF)
    if shift < 0:
        return None
    one = 1 << (shift + _HALF)
    factors = [round(slope * one) for slope in slopes.values()]
    a, b = np.ix_(*(np.arange(least, most + 1, dtype=np.int32) for least, most in map(bounds, slopes)))
    wanted = evaluate_formula(abstracted(steps, list(slopes)), [a, b]).clip(low, high)
    least_offsets = wanted * np.int64(one) - (a * np.int64(factors[0]) + b * np.int64(factors[1]))
    above, below = least_offsets[wanted > low], least_offsets[wanted < high]
    if not (above.size and below.size and above.max() < below.min() + one):
        return None
    whole, fraction = divmod(int(above.max()), one)
    if abs(whole) >= 2**30:
        return None

    first, second = slopes
    pair = first & 0xFFFF | second << 16
    upper, lower = zip(*(divmod(factor, 1 << _HALF) for factor in factors), strict=True)
    fine = _add_products(scalar.literal(fraction, np.int32), pair, lower) >> _HALF
    return (_add_products(fine, pair, upper) >> shift) + whole


def _add_products(start: Expr, pair: Expr, factors: tuple[int, ...]) -> Expr:
    return Expr("add_pairs", np.int32, (start, pair, Expr("literal", np.int32, (), np.array(factors, "<i2").tobytes())))


def _slopes(expr: Expr) -> dict[Expr, float]:
    """How the expression rises with each part that is not linear, if nothing is rounded."""

    def times(x: Expr, factor: float) -> dict[Expr, float]:
        return {part: slope * factor for part, slope in _slopes(x).items()}

    match expr.op, expr.args:
        case "literal", _:
            return {}
        case "add" | "sub", (x, y):
            first, second = _slopes(x), times(y, 1 if expr.op == "add" else -1)
            return {part: first.get(part, 0) + second.get(part, 0) for part in first | second}
        case "shl", (x, Expr(number=int(bits))):
            return times(x, 2**bits)
        case "rescale", (x, Expr(number=int(multiplier)), Expr(number=int(bits))):
            return times(x, multiplier / 2 ** (31 + bits))
    return {expr: 1}
