"""The range of values that an expression can take."""

import math
from typing import NamedTuple

import numpy as np

from litejit.graph.scalar import DType, Expr, clamp

Bounds = tuple[float, float]


class Clamped(NamedTuple):
    """clamp(steps + zero, low, high) in int32 or int64, with which every quantised operator ends."""

    steps: Expr
    zero: int
    low: int
    high: int

    @staticmethod
    def of(expr: Expr) -> "Clamped | None":
        match expr:
            case Expr(op="min", args=(Expr(op="max", args=(steps, Expr(number=int(low)))), Expr(number=int(high)))):
                zero = 0
                if steps.op == "add" and steps.args[1].op == "literal":
                    steps, zero = steps.args[0], steps.args[1].number
                if expr.dtype in (np.int32, np.int64) and -(2**20) < low <= high < 2**20 and abs(zero) < 2**30:
                    return Clamped(steps, zero, low, high)
        return None

    def plus(self, number: int) -> "Clamped":
        return Clamped(self.steps, self.zero + number, self.low + number, self.high + number)

    def expr(self) -> Expr:
        return clamp(self.steps + self.zero if self.zero else self.steps, self.low, self.high)


def type_bounds(dtype: DType) -> Bounds:
    if dtype.kind in "iu":
        return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    return (0, 1) if dtype.kind == "b" else (-math.inf, math.inf)


def within(inner: Bounds, outer: Bounds) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def bounds(expr: Expr, depth: int = 8) -> Bounds:
    """The lowest and highest value other than NaN, judged from the top `depth` levels of the expression."""
    full = type_bounds(expr.dtype)
    found = _bounds(expr, depth - 1) if depth and expr.dtype.kind in "iubf" else None
    return found if found and within(found, full) else full


def _bounds(expr: Expr, depth: int) -> Bounds | None:
    integer = expr.dtype.kind in "iu"
    match expr.op, expr.args:
        case "literal", _:
            return expr.number, expr.number
        case "lookup", _ if integer:
            return int(expr.data.min()), int(expr.data.max())
        case "cast" | "floor" | "ceil" | "round_even" | "round_away", (x,) if expr.dtype.kind != "b":
            low, high = bounds(x, depth)
            if not -(2**24) <= low <= high <= 2**24 or (not integer and expr.dtype.itemsize < 4):
                return (low, high) if integer and x.dtype.kind in "iu" else None
            nan = [0] if integer and x.dtype.kind == "f" else []
            return min([math.floor(low), *nan]), max([math.ceil(high), *nan])
        case "min" | "max", (a, b):
            pick, (a_low, a_high), (b_low, b_high) = (
                min if expr.op == "min" else max,
                bounds(a, depth),
                bounds(b, depth),
            )
            return pick(a_low, b_low), pick(a_high, b_high)
        case "add" | "sub" | "mul" | "shl" | "shr", (a, b) if integer:
            firsts, seconds = bounds(a, depth), bounds(b, depth)
            if expr.op in ("shl", "shr") and not within(seconds, (0, 63)):
                return None
            corners = [_CORNER[expr.op](int(first), int(second)) for first in firsts for second in seconds]
            return min(corners), max(corners)
    return None


_CORNER = {"add": int.__add__, "sub": int.__sub__, "mul": int.__mul__, "shl": int.__lshift__, "shr": int.__rshift__}
