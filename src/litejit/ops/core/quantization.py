"""Fixed-point arithmetic and fused activations, rounded as LiteRT's reference kernels round."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from litejit import trace
from litejit.evaluate import evaluate_formula
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array, Expr, Term
from litejit.ops.core.context import Tensor

ACTIVATION_RANGES: dict[str, tuple[float | None, float | None]] = {
    "NONE": (None, None),
    "RELU": (0, None),
    "RELU6": (0, 6),
    "RELU_N1_TO_1": (-1, 1),
    "RELU_0_TO_1": (0, 1),
}


class Multiplier(NamedTuple):
    """Real numbers as `significand * 2**(left - right - 31)`. Each field is an int32 array of one shape."""

    significand: Array
    left: Array
    right: Array

    @staticmethod
    def of(real: ArrayLike) -> "Multiplier":
        """LiteRT's QuantizeMultiplier."""
        require(np.isfinite(real).all(), "a quantisation scale is missing, zero or not finite")
        fraction, exponent = np.frexp(np.asarray(real, np.float64))
        significand = round_away(fraction * 2**31)
        overflowed = significand == 2**31
        significand, exponent = np.where(overflowed, 2**30, significand), exponent + overflowed
        significand, exponent = (np.where(exponent < -31, 0, part) for part in (significand, exponent))
        require((exponent <= 31).all(), "the quantisation scales are too far apart")
        fields = significand, np.maximum(exponent, 0), np.maximum(-exponent, 0)
        return Multiplier(*(np.asarray(field, np.int32) for field in fields))

    def apply(self, x: Expr) -> Expr:
        """`multiply` for a multiplier that is one number."""
        return multiply(x, *(scalar.literal(field.item(), np.int32) for field in self))


def multiply(x: Expr, significand: Expr, left: Expr, right: Expr) -> Expr:
    """LiteRT's MultiplyByQuantizedMultiplier, of an int32 or, with a 16-bit significand, an int64.

    An int64 stays one, so that a large result saturates later rather than wraps.
    """
    if x.dtype == np.int32:
        return scalar.rescale(x << left, significand, right)
    reduced = scalar.minimum(((significand >> 15) + 1) >> 1, 0x7FFF).cast(np.int64)
    shift = scalar.maximum(15 + right - left, 1).cast(np.int64)
    return (x * reduced + (1 << (shift - 1))) >> shift


def round_away(x: ArrayLike) -> Array:
    """C's round, for numbers known at load."""
    array = np.asarray(x)
    return evaluate_formula(scalar.round_away(scalar.argument(0, array.dtype)), [array])


def saturate(x: Expr, dtype: DTypeLike, low: Term | None = None, high: Term | None = None) -> Expr:
    """Narrows an integer, clamped to the bounds or else to the type's range."""
    limits = np.iinfo(np.dtype(dtype).name)
    return scalar.clamp(x, limits.min if low is None else low, limits.max if high is None else high).cast(dtype)


def activation_range(activation: str) -> tuple[float | None, float | None]:
    """As in LiteRT, TANH and SIGN_BIT clamp nothing."""
    return ACTIVATION_RANGES.get(activation, (None, None))


def activate(x: Expr, activation: str) -> Expr:
    """A fused activation on a real number."""
    low, high = activation_range(activation)
    x = x if low is None else scalar.maximum(x, low)
    return x if high is None else scalar.minimum(x, high)


def activate_real(x: Expr, activation: str) -> Expr:
    """As `activate`, for FULLY_CONNECTED and the recurrent operators, which apply TANH and SIGN_BIT too."""
    if activation == "TANH":
        return scalar.tanh(x)
    if activation == "SIGN_BIT":
        return (x.bitcast(np.int32) < 0).cast(x.dtype)
    return activate(x, activation)


def quantized_range(output: Tensor, activation: str) -> tuple[int, int]:
    """The lowest and highest stored value that a fused activation lets through."""
    require(output.dtype.kind in "iu", f"a quantised result must be of an integer type, not {output.dtype}")
    limits = np.iinfo(output.dtype.name)

    def stored(real: float | None, otherwise: int) -> int:
        if real is None:
            return otherwise
        steps = round_away(np.float32(real) / output.scale) if real else 0
        return int(np.clip(output.zero_point + steps, limits.min, limits.max))

    low, high = activation_range(activation)
    return stored(low, limits.min), stored(high, limits.max)


def store(steps: Expr, output: Tensor, activation: str = "NONE") -> Expr:
    """The stored value for an integer count of the output's steps above its zero point."""
    return saturate(steps + output.zero_point, output.dtype, *quantized_range(output, activation))


def centered(element: Expr, x: Tensor) -> Expr:
    """The int32 count of steps that a stored element of x lies above its zero point."""
    return element.cast(np.int32) - x.zero_point


def requantize(sums: Value, real_multiplier: ArrayLike, output: Tensor, activation: str = "NONE") -> Value:
    """Scales int32 or int64 sums to the output, by one multiplier or one for each index of the last axis."""
    multiplier = Multiplier.of(real_multiplier)
    return trace.elementwise(lambda x, *parts: store(multiply(x, *parts), output, activation), sums, *multiplier)


def tabulate(formula: Callable[[Expr], Expr], x: Value) -> Value:
    """A formula of one 8-bit value, as a table. Its `exp` and the like are then the same on every CPU."""
    table = evaluate_formula(formula(scalar.argument(0, x.dtype)), [np.arange(256, dtype=np.uint8).view(x.dtype)])
    return trace.elementwise(lambda element: scalar.lookup(table, element.bitcast(np.uint8)), x)
