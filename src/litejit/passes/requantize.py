"""Replaces an exact requantisation by two float32 multiply-adds, where that provably gives the same bytes.

Both ways of rounding in LiteRT are a staircase: trunc(x * slope + offset), with the offset given the
sign of x. The replacement, "scale", computes trunc(x * high + (x * low + offset)) and rounds only the
inner sum. Both rise with x, so they are equal everywhere if they are equal on both sides of each of
the at most 255 steps that the clamp lets through. Only the steps that fall within the rounding error
of an integer x, or beyond float32's exact integers, have to be tried. With one slope for all
channels, the low term can often be left out too.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from litejit.evaluate import evaluate_formula, strided
from litejit.graph import scalar
from litejit.graph.bounds import Clamped, bounds
from litejit.graph.layout import Layout
from litejit.graph.scalar import Array, Expr
from litejit.passes.byte_sums import linearize_byte_sum
from litejit.passes.machine import Machine
from litejit.passes.steps import constant_access
from litejit.passes.tables import abstracted

_ERRORS = {1: 2.0**-14, 2: 2.0**-20}
"""How far from the exact line the replacement can be, with one term in the slope and with two."""
_NUDGES = np.array([0, -1, 1, -2, 2, -4, 4]) / 16


def cheapen_requantization(formula: Expr, machine: Machine) -> Expr:
    formula = _rewrite_clamped(formula, linearize_byte_sum)
    if not machine.truncates_fma:
        return formula
    cheaper = _rewrite_clamped(formula, functools.partial(_cheaper, in_mode=not machine.truncates_alone))
    has_floats = any(part.dtype.kind == "f" and part.args for part in scalar.walk(cheaper))
    return cheaper if machine.truncates_alone or not has_floats else formula


def _rewrite_clamped(formula: Expr, cheapen: Callable[[Expr, int, int], Expr | None]) -> Expr:
    """Replaces `steps` in each clamp(steps + zero_point, low, high) of at most a byte's range."""

    def rule(expr: Expr) -> Expr:
        if (clamped := Clamped.of(expr)) is None or not 0 < clamped.high - clamped.low < 256:
            return expr
        steps, _, low, high = clamped.plus(-clamped.zero)
        cheaper = cheapen(steps, low, high)
        return expr if cheaper is None else clamped._replace(steps=cheaper).expr()

    return scalar.rewrite(formula, rule)


def _cheaper(scaled: Expr, low: int, high: int, in_mode: bool) -> Expr | None:
    """`in_mode`, every step of the replacement rounds toward zero, and not only the last."""
    match scaled:
        case Expr(op="rescale", args=(x, *factors)):
            pass
        case Expr(op="cast", args=(Expr(op="round_away", args=(Expr(op="mul", args=(wide, factor)),)),)):
            if wide.op != "cast" or wide.dtype != np.float64:
                return None
            x, factors = wide.args[0], [factor]
        case _:
            return None
    constants = [_constant(factor) for factor in factors]
    arrays = [array for array in constants if array is not None]
    if not x.dtype == scaled.dtype == np.int32 or len(arrays) < len(factors):
        return None
    *arrays, least, most = np.broadcast_arrays(*arrays, *_reach(x, max(array.size for array in arrays) > 1))
    shape = least.shape
    *columns, least, most = (array.reshape(-1, 1) for array in (*arrays, least, most))
    fit = functools.partial(_fit, abstracted(scaled, [x, *factors]), columns, least, most, low, high, in_mode)
    fitted = (least.size == 1 and fit(terms=1)) or fit(terms=2)
    if fitted is None:
        return None
    full = next((factor.detail.layout.shape for factor in factors if factor.op == "load"), None)
    parts = [_operand(array.reshape(shape), full) for array in fitted]
    return Expr("scale", np.int32, (x, *parts), low < 0)


def _fit(
    exact: Expr, factors: list[Array], least: Array, most: Array, low: int, high: int, in_mode: bool, terms: int
) -> list[Array] | None:
    """For each row of factors, the slope as one or two terms, and the offset. None if a row has none."""
    error, nudges = _ERRORS[terms], _NUDGES * _ERRORS[terms]
    if len(factors) == 2:
        slope, offset = np.ldexp(factors[0] / 2**31, -factors[1]), 0.5 + (factors[1] > 0) * np.ldexp(0.5, -factors[1])
    else:
        slope, offset = factors[0], np.full(factors[0].shape, 0.5)
    if not ((slope == 0) | ((slope > 2.0**-80) & (slope < 1))).all():
        return None
    levels = np.arange(low + 1, high + 1)
    with np.errstate(all="ignore"):
        steps = np.where(levels > 0, levels - offset, levels - 1 + offset) / slope
        doubtful = (np.abs(steps - np.rint(steps)) * slope < error) | (np.abs(steps) > 2**24 - 4)
        margin = 2**8 + error / slope
        row, level = np.nonzero(doubtful & (steps > least - margin) & (steps < most + margin))
    points = (np.floor(steps[row, level])[:, None] + (-1, 0, 1, 2)).clip(least[row], most[row]).astype(np.int32)
    wanted = evaluate_formula(exact, [points, *(factor[row] for factor in factors)])
    below, above = wanted[:, 0] < levels[level], wanted[:, -1] >= levels[level]
    if not ((below | (points[:, 0] == least[row, 0])) & (above | (points[:, -1] == most[row, 0]))).all():
        return None

    slope_high = slope.astype(np.float32)
    slope_low, offsets = (slope - slope_high).astype(np.float32) * (terms - 1), offset.astype(np.float32)
    for nudge in nudges:
        wrong = np.unique(
            row[_errors(points, slope_high[row], slope_low[row], offsets[row], wanted, low, high, in_mode)]
        )
        if not wrong.size:
            return [slope_high, offsets, slope_low][: terms + 1]
        offsets[wrong] = offset[wrong] + nudge
    return None


def _errors(
    x: Array, high: Array, low: Array, offset: Array, wanted: Array, least: int, most: int, in_mode: bool
) -> Array:
    """Which rows the replacement gets wrong. A row whose float64 emulation might not be exact counts as wrong."""
    real = _to_float32(x.astype(np.float64), in_mode)
    inner = real * low + (np.copysign(offset, real) if least < 0 else offset)
    is_exact = (low == 0) | (real == 0)
    rounded = [_to_float32(np.where(is_exact, inner, np.nextafter(inner, side)), in_mode) for side in (-np.inf, np.inf)]
    total = real * high + rounded[0]
    inexact = (rounded[0] != rounded[1]) | ((total == np.rint(total)) & (total - real * high != rounded[0]))
    errors: Array = (inexact | (np.trunc(total).clip(least, most) != wanted.clip(least, most))).any(axis=1)
    return errors


def _to_float32(x: Array, toward_zero: bool) -> Array:
    """The float32 value, as a float64."""
    kept = (x.view(np.int64) & -(1 << 29)).view(np.float64) if toward_zero else x
    return kept.astype(np.float32).astype(np.float64)


def _reach(x: Expr, for_each_channel: bool) -> tuple[Array, Array]:
    """Bounds on the sums of a core of bytes. They put the steps of dead channels, with tiny slopes, out of reach."""
    if x.op == "add" and for_each_channel and (base := _constant(x.args[1])) is not None:
        return _unless_wrapped(*(base + np.int64(end) for end in bounds(x.args[0])))
    start = _constant(x.args[2]) if x.op in ("product", "depthwise") and x.args[0].dtype == np.uint8 else None
    if start is None or not for_each_channel:
        return _unless_wrapped(*map(np.array, bounds(x)))
    taps = math.prod(x.args[0].detail.layout.shape[-(x.detail or 2) :])
    spread = taps * 255 * (128 if x.op == "product" else 255)
    return _unless_wrapped(start - np.int64(spread), start + np.int64(spread))


def _unless_wrapped(least: Array, most: Array) -> tuple[Array, Array]:
    wraps = (least < -(2**31)) | (most >= 2**31)
    return np.where(wraps, -(2**31), least), np.where(wraps, 2**31 - 1, most)


def _constant(expr: Expr) -> Array | None:
    """A literal, or the elements of a constant without their repetitions."""
    if expr.op == "literal":
        return expr.data.reshape(())
    if expr.op != "load" or expr.detail.value.constant is None:
        return None
    value, layout = expr.detail
    shape = tuple(extent if stride else 1 for extent, stride in zip(layout.shape, layout.strides, strict=True))
    return strided(value.constant.ravel(), Layout(shape, layout.strides, layout.offset))


def _operand(array: Array, shape: tuple[int, ...] | None) -> Expr:
    if shape is None:
        return scalar.literal(array.item(), array.dtype)
    return constant_access(array).broadcast(shape).load()
