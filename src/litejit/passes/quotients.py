"""Quantises floats without a division, where that is proved to give the same integers."""

import numpy as np

from litejit.evaluate import evaluate_formula
from litejit.graph import scalar
from litejit.graph.bounds import Clamped
from litejit.graph.scalar import Expr

_NEIGHBOURS = np.arange(-8, 9, dtype=np.int32)


def multiply_instead(expr: Expr) -> Expr:
    """For a machine that rounds a multiply-add once. The reciprocal is held in two floats."""
    match clamped := Clamped.of(expr):
        case Clamped(Expr(op="cast", args=(Expr(op="round_away", args=(bounded,)),)), zero, low, high):
            pass
        case _:
            return expr
    match bounded:
        case Expr(op="min", args=(Expr(op="max", args=(Expr(op="div", args=(x, divisor)) as quotient, _)), _)):
            if x.dtype == np.float32 and divisor.op == "literal" and 2**-60 < divisor.number < 2**60:
                upper = np.nextafter(np.float32(1 / divisor.number), np.float32(0))  # So infinity stays infinite.
                lower = np.float32(1 / divisor.number - float(upper))
                if _rounds_alike(divisor.data[0], upper, lower, np.arange(low - zero, high - zero) + 0.5):
                    product = scalar.fma(x, upper, x * lower)
                    return scalar.rewrite(clamped.expr(), lambda part: product if part is quotient else part)
    return expr


def _rounds_alike(divisor: np.float32, upper: np.float32, lower: np.float32, ties: scalar.Array) -> bool:
    """Both results are within two last places of the true quotient, so they can differ only beside a tie."""
    x = ((ties * divisor).astype(np.float32).view(np.int32)[:, None] + _NEIGHBOURS).view(np.float32)
    wide = x.astype(np.float64) * upper + x * lower
    rounded_twice = wide.view(np.int64) & 2**29 - 1 == 2**28
    rounding = scalar.round_away(scalar.argument(0, np.float32))
    exact, quick = (evaluate_formula(rounding, [each]) for each in (x / divisor, wide.astype(np.float32)))
    return not rounded_twice.any() and np.array_equal(exact, quick)
