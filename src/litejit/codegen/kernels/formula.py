"""Computes a scalar formula on vectors."""

import functools
import math
from collections.abc import Callable, Mapping

import numpy as np

from litejit.codegen.kernels.frame import Frame, Place
from litejit.codegen.kernels.lanes import zip_halves
from litejit.codegen.language import Pointer, Vec, call, concatenate, constant, per_register, select
from litejit.codegen.targets import Target
from litejit.graph.bounds import Clamped, bounds, type_bounds, within
from litejit.graph.scalar import BOOL, DType, Expr
from litejit.passes.machine import power_of_two_above


class Formula:
    """The parts of a formula at one place."""

    def __init__(self, frame: Frame, place: Place, given: Mapping[Expr, Vec] | None = None) -> None:
        self.frame, self.target, self.place = frame, frame.target, place
        self._done = dict(given or {})

    def __call__(self, expr: Expr) -> Vec:
        if expr not in self._done:
            self._done[expr] = self._compute(expr)
        return self._done[expr]

    def _compute(self, expr: Expr) -> Vec:
        match expr.op:
            case "literal":
                bits = expr.data if expr.dtype.char in "fd" else expr.data.view(f"u{expr.dtype.itemsize}")
                return constant(bits[0], expr.dtype, self.place.lanes)
            case "load":
                return self.frame.load(expr.detail, self.place)
            case "gather":
                return self._gather(expr)
            case "lookup":
                return self._lookup(expr)
            case "cast":
                return self._cast(expr)
            case "bitcast":
                return self(expr.args[0]).reinterpret(expr.dtype)
            case "min" | "max" if expr.args[1].op == "literal" and not math.isnan(expr.args[1].number):
                x, bound = map(self, expr.args)
                return x.at_most(bound) if expr.op == "min" else x.at_least(bound)
            case "scale":
                x, high, offset, *low = map(self, expr.args)
                real = x.convert(np.float32)
                offset = offset.intrinsic("copysign", real) if expr.detail else offset
                rest = real.intrinsic("fma", *low, offset) if low else offset
                return self.target.truncated_multiply_add(real, high, rest)
            case "add_pairs":
                return per_register(self._add_pairs, self.frame.machine.lanes, *map(self, expr.args))
        return operate(self.target, expr.op, *map(self, expr.args))

    def _add_pairs(self, start: Vec, pairs: Vec, factors: Vec) -> Vec:
        return self.target.multiply_add(start, pairs.reinterpret(np.int16), factors.reinterpret(np.int16))

    def _cast(self, expr: Expr) -> Vec:
        (x,) = expr.args
        if expr.dtype.kind in "iu" and x.dtype.kind == "f":
            # The conversion itself drops the fraction.
            real = _away_from_zero(self(x.args[0])) if x.op == "round_away" else self(x)
            return _float_to_integer(self.target, real, expr, *bounds(x))
        clamped, limits = Clamped.of(x), type_bounds(expr.dtype)
        is_narrowed = x.dtype == np.int32 and expr.dtype.kind in "iu" and expr.dtype.itemsize < 4
        if not (clamped and is_narrowed and within(clamped[2:], limits)):
            return self(x).convert(expr.dtype)
        steps, zero, low, high = clamped
        if steps.op == "rescale" and low >= zero:
            unscaled, multiplier, shift = map(self, steps.args)
            wide = self.target.rescale(unscaled, multiplier, shift, then_rectified=True)
        else:
            wide = self(steps)
        narrow = self.target.saturate(wide, zero, expr.dtype)
        narrow = narrow.at_least(low) if low > limits[0] else narrow
        return narrow.at_most(high) if high < limits[1] else narrow

    def _gather(self, expr: Expr) -> Vec:
        frame, place, (moves,) = self.frame, self.place, expr.args
        source = frame.pointer(expr.detail, place.origin)
        offsets = place.offsets(frame.operands[expr.detail].strides)
        used = len(place.steps)
        which = place.offsets(frame.operands[moves.detail].strides)[:used]
        moved_alike = next((lane for lane in range(used) if which[lane] != which[0]), place.lanes)
        is_regular = all(move == which[lane - lane % moved_alike] for lane, move in enumerate(which))
        if moved_alike >= min(4, place.lanes) and moved_alike == power_of_two_above(moved_alike) and is_regular:
            pieces = []
            for first in range(0, used, moved_alike):
                move = (frame.pointer(moves.detail, place.origin) + (which[first] or 0)).load().convert(np.int64)
                pieces.append(frame.read(source + move, offsets[first : first + moved_alike]))
            return concatenate(pieces).part(0, place.lanes)
        positions = self(moves).part(0, used) + constant(offsets[:used], np.int32)
        return source.gather(positions.shuffle([min(lane, used - 1) for lane in range(place.lanes)]))

    def _lookup(self, expr: Expr) -> Vec:
        (index,), (operand, length, in_planes) = expr.args, expr.detail
        table: Pointer = self.frame.pointers[operand]
        if in_planes:
            return _lookup_in_planes(self.target, table, self(index))
        # Unused lanes hold anything, so the formula's own bounds do not make the clamp needless.
        wide = self(index).convert(np.int32) if index.dtype.itemsize < 4 else self(index)
        inside = (
            wide if within(type_bounds(index.dtype), (0, length - 1)) else wide.frozen().at_least(0).at_most(length - 1)
        )
        if length <= 8 and expr.dtype.itemsize == 4:
            return self.target.lookup_word(table, length, inside.convert(np.int32))
        return table.gather(inside.convert(np.int32))


def _lookup_in_planes(target: Target, table: Pointer, index: Vec) -> Vec:
    """The table is stored as 256 first bytes, then 256 second bytes, and so on."""
    if index.lanes == 1:  # Interleaving needs two halves.
        return _lookup_in_planes(target, table, index.shuffle([0, 0])).part(0, 1)
    planes = [target.lookup_byte(table.to(np.uint8) + 256 * byte, index) for byte in range(table.dtype.itemsize)]
    unit = 1
    while len(planes) > 1:
        pairs = zip(planes[::2], planes[1::2], strict=True)
        planes = [concatenate(zip_halves(a, b, unit, a.lanes)) for a, b in pairs]
        unit *= 2
    return planes[0].reinterpret(table.dtype)


def _away_from_zero(x: Vec) -> Vec:
    """A number whose whole part is x rounded, with ties away from zero."""
    return x + x.like(_float_below(0.5, x.dtype)).intrinsic("copysign", x)


def _float_to_integer(target: Target, x: Vec, cast: Expr, low: float, high: float) -> Vec:
    least, most = type_bounds(cast.dtype)
    top = _float_below(most + 1, x.dtype)
    inside = x.at_least(least) if low < least else x
    inside = inside.at_most(top) if high > most else inside
    result = select(x.equals(x), inside.convert(np.int32 if cast.dtype.itemsize < 4 else cast.dtype), 0)
    if cast.dtype.itemsize < 4:
        return target.saturate(result, 0, cast.dtype)
    return select(x > top, result.like(most), result) if high > most > int(top) else result


def _float_below(number: float, dtype: DType) -> float:
    return float(np.nextafter(np.array(float(number), dtype), np.array(0, dtype)))


def operate(target: Target, op: str, *args: Vec) -> Vec:
    """One operation of `graph.scalar`, other than those that read memory."""
    if op in ("round_even", "floor", "ldexp", "rsqrt", "rescale"):
        result: Vec = getattr(target, op)(*args)
        return result
    x = args[0]
    if op == "ceil":
        return -target.floor(-x)
    if op == "round_away":
        return target.truncate(_away_from_zero(x))
    if x.dtype == BOOL:
        op = {"add": "or", "max": "or", "mul": "and", "min": "and"}.get(op, op)
    return _OPERATIONS[op](*args) if op in _OPERATIONS else x.binary(op, args[1])


def _extreme(pick: Callable[[Vec, Vec], Vec], a: Vec, b: Vec) -> Vec:
    return select(b.differs(b), b, pick(a, b)) if a.dtype.kind == "f" else pick(a, b)


def _divide(op: str, a: Vec, b: Vec) -> Vec:
    """The CPU traps on a zero divisor and on overflow, so it never sees them."""
    if a.dtype.kind == "f":
        return a.binary(op, b)
    a, b = a.frozen(), b.frozen()
    special = b.equals(0) | b.equals(-1) if a.dtype.kind == "i" else b.equals(0)
    safe = select(special, b.like(1), b)
    if a.dtype.itemsize <= 4:  # A float quotient is exact enough, and is vectorised.
        real = np.float64 if a.dtype.itemsize == 4 else np.float32
        quotient = a.convert(real).binary("div", safe.convert(real)).convert(a.dtype)
    else:
        quotient = a // safe
    return select(special, a * b, quotient) if op == "div" else a - quotient * safe


def _absolute(x: Vec) -> Vec:
    if x.dtype.kind == "i":
        return call("abs", x.dtype, x.lanes, x, constant(False, BOOL))
    return x.intrinsic("fabs") if x.dtype.kind == "f" else x


_OPERATIONS: dict[str, Callable[..., Vec]] = {
    "neg": Vec.__neg__,
    "not": lambda x: x ^ (1 if x.dtype == BOOL else -1),
    "abs": _absolute,
    "min": functools.partial(_extreme, Vec.at_most),
    "max": functools.partial(_extreme, Vec.at_least),
    "div": functools.partial(_divide, "div"),
    "rem": functools.partial(_divide, "rem"),
    "clz": lambda x: call("ctlz", x.dtype, x.lanes, x, constant(False, BOOL)),
    "select": select,
    "sqrt": lambda x: x.intrinsic("sqrt"),
    "copysign": lambda x, sign: x.intrinsic("copysign", sign),
    "fma": lambda a, b, c: a.intrinsic("fmuladd", b, c),
}
