"""Evaluates scalar expressions on whole arrays."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from litejit.graph.scalar import Array, DType, Expr, walk


def evaluate_formula(formula: Expr, arguments: Sequence[Array]) -> Array:
    parts = walk(formula)
    uses = Counter(arg for part in parts for arg in part.args)
    results: dict[Expr, Array] = {}
    with np.errstate(all="ignore"):
        for part in parts:
            results[part] = np.asarray(_step(part, [results[arg] for arg in part.args], arguments), part.dtype)
            for arg in part.args:
                uses[arg] -= 1
                if not uses[arg]:
                    del results[arg]
    return results[formula]


def _step(expr: Expr, args: list[Array], arguments: Sequence[Array]) -> Any:
    match expr.op:
        case "argument":
            return arguments[expr.detail]
        case "literal":
            return expr.data[0]
        case "lookup":
            return expr.data.take(args[0].astype(np.intp), mode="clip")
        case "cast":
            return _cast(args[0], expr.dtype)
        case "bitcast":
            return args[0].view(expr.dtype)
    return _OPERATIONS[expr.op](*args)


def _cast(x: Array, dtype: DType) -> Array:
    if x.dtype.kind == "c" and dtype.kind not in "cb":
        x = x.real
    if x.dtype.kind in "iub" or dtype.kind not in "iu":
        return x.astype(dtype)
    limits, wide = np.iinfo(dtype), x.astype(np.float64)
    too_large = wide >= float(limits.max)
    inside = np.where(too_large | np.isnan(wide), 0, np.maximum(wide, limits.min)).astype(dtype)
    return np.where(too_large, dtype.type(limits.max), inside)


def _divide(a: Array, b: Array) -> Any:
    return (a - np.fmod(a, b)) // b if a.dtype.kind in "iu" else a / b


def _round_away(x: Array) -> Any:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _leading_zeros(x: Array) -> Any:
    bits, smeared = 8 * x.itemsize, x.view(f"u{x.itemsize}")
    for power in range(bits.bit_length() - 1):
        smeared = smeared | smeared >> (1 << power)
    return bits - np.bitwise_count(smeared)


def _rescale(x: Array, multiplier: Array, shift: Array) -> Any:
    """The second rounding is done on magnitudes, in 32 bits and in place, for speed."""
    product = x * multiplier.astype(np.int64)
    product += 1 << 30
    product >>= 31
    high, places = product.astype(np.int32), shift.astype(np.uint32)
    size = np.abs(high).view(np.uint32) + (np.uint32(1) << places >> 1)
    size >>= places
    return size.view(np.int32) * np.sign(high)


def _in_double(function: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's float32 routines differ between CPUs. Rounding the float64 result does not."""
    return lambda *args: function(*(x if x.dtype.kind in "iu" else x.astype(np.result_type(x, "f8")) for x in args))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": _divide,
    "rem": np.fmod,
    "neg": np.negative,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "clz": _leading_zeros,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "select": np.where,
    "floor": np.floor,
    "ceil": np.ceil,
    "round_even": np.rint,
    "round_away": _round_away,
    "copysign": np.copysign,
    "sqrt": np.sqrt,
    "rescale": _rescale,
    "fma": _in_double(lambda a, b, c: a * b + c),
    "exp": _in_double(np.exp),
    "exp2": _in_double(np.exp2),
    "rsqrt": _in_double(lambda x: 1 / np.sqrt(x)),
    "log": _in_double(np.log),
    "tanh": _in_double(np.tanh),
    "erf": _in_double(np.vectorize(math.erf, otypes=[np.float64])),
    "sin": _in_double(np.sin),
    "cos": _in_double(np.cos),
    "pow": _in_double(np.power),
    "atan2": _in_double(np.arctan2),
}
