"""Rewrites a task's formula into a cheaper one that gives the same bits."""

import numpy as np

from litejit.evaluate import evaluate_formula
from litejit.graph import scalar
from litejit.graph.bounds import Clamped, bounds, type_bounds, within
from litejit.graph.scalar import Expr
from litejit.passes.elementary import expand
from litejit.passes.machine import Machine
from litejit.passes.quotients import multiply_instead
from litejit.passes.requantize import cheapen_requantization
from litejit.passes.steps import CORES, READS
from litejit.passes.tables import tabulate_bytes

_OPAQUE = CORES | READS | {"literal", "scatter", "scale", "add_pairs"}


def simplify(formula: Expr, machine: Machine) -> Expr:
    formula = tabulate_bytes(scalar.rewrite(formula, _fold), machine)
    formula = scalar.rewrite(formula, multiply_instead) if machine.truncates_fma else formula
    formula = scalar.rewrite(formula, _skip_narrowing)
    return expand(scalar.rewrite(cheapen_requantization(formula, machine), _fold))


def _fold(expr: Expr) -> Expr:
    if expr.op not in _OPAQUE and all(arg.op == "literal" for arg in expr.args):
        return Expr("literal", expr.dtype, (), evaluate_formula(expr, []).tobytes())
    integer = expr.dtype.kind in "iu"
    match expr.op, expr.args:
        case "bitcast", (Expr(op="bitcast", args=(x,)),):
            return x.bitcast(expr.dtype)
        case "select", (Expr(op="literal") as condition, chosen, otherwise):
            return chosen if condition.number else otherwise
        case "add" | "mul" | "min" | "max" | "xor", (Expr(op="literal") as number, x):
            return _fold(Expr(expr.op, expr.dtype, (x, number)))
        case "sub", (x, Expr(op="literal") as number) if integer:
            return _fold(x + _fold(-number))
        case (("add" | "xor" | "or" | "shl" | "shr"), (x, Expr(number=0))) | (("mul" | "div"), (x, Expr(number=1))):
            return x if integer or expr.op in ("mul", "div") else expr
        case "add" | "xor", (Expr(args=(x, Expr(op="literal") as a)) as inner, Expr(op="literal") as b):
            if integer and inner.op == expr.op:
                return _fold(scalar.apply(expr.op, x, _fold(scalar.apply(expr.op, a, b))))
        case "rescale", (
            Expr(op="shl", args=(x, Expr(op="literal") as left)) as shifted,
            Expr(number=0x40000000),
            Expr(number=0),
        ):
            if left.number > 0 and bounds(shifted) != type_bounds(expr.dtype):
                return _fold(x << (left.number - 1))
    return expr


def _skip_narrowing(expr: Expr) -> Expr:
    """An integer that is narrowed without loss and widened again can stay wide."""
    match expr.op, expr.args:
        case "cast", (Expr(op="cast", args=(x,)) as narrow,) if x.dtype.kind in "iu" and narrow.dtype.kind in "iu":
            if within(bounds(x), type_bounds(narrow.dtype)):
                # A zero point moves outward, where the next operator's subtraction cancels it.
                if (clamped := Clamped.of(x)) and clamped.zero:
                    x = clamped.plus(-clamped.zero).expr() + clamped.zero
                return x.cast(expr.dtype)
        case "cast", (Expr(op="bitcast", args=(Expr(op="xor", args=(x, Expr(number=0x80))),)) as signed,):
            if signed.dtype == np.int8 and expr.dtype == np.int32:
                return _fold(x.cast(np.int32) - 128)
        case "xor", (Expr(op="bitcast", args=(Expr(op="cast", args=(x,)) as signed,)), Expr(number=0x80)):
            # The flip of the sign joins the zero point, which it often cancels.
            if signed.dtype == np.int8 and (clamped := Clamped.of(x)) and within(clamped[2:], (-128, 127)):
                return clamped.plus(128).expr().cast(np.uint8)
    return _fold(expr)
