"""What element-wise operators share: type checks, narrow floats, and functions of quantised values."""

import math
from collections.abc import Callable

import numpy as np

from litejit import trace
from litejit.format.dtypes import PACKED_BITS
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.primitives import require_one_type
from litejit.graph.scalar import DType, Expr, Term
from litejit.ops.core import Tensor
from litejit.ops.core.fixed_point import lut_lookup, lut_populate
from litejit.ops.core.quantization import Multiplier, centered, tabulate

FLOATS, INTEGERS, NUMBERS = "fV", "iu", "fViu"
"""Sets of NumPy's dtype kinds. That of bfloat16 is "V"."""


def require_kind(kinds: str, *inputs: Value) -> None:
    """The inputs have one type, which is of one of these kinds."""
    require_one_type(*inputs)
    if inputs[0].dtype.kind not in kinds:
        raise ValueError(f"type {inputs[0].dtype.name} is not supported")


def require_one_shape(*inputs: Value) -> None:
    shapes = [list(shape) for shape in dict.fromkeys(x.shape for x in inputs)]
    require(len(shapes) == 1, f"the inputs must have one shape, not {' and '.join(map(str, shapes))}")


def working_type(dtype: DType) -> DType:
    return np.dtype(np.float32) if dtype.kind in FLOATS and dtype.itemsize < 4 else dtype


def compute(formula: Callable[..., Expr], kinds: str, *inputs: Value) -> Value:
    """A formula of inputs of one type. Floats narrower than float32 are widened for it and rounded after it."""
    require_kind(kinds, *inputs)
    dtype = inputs[0].dtype

    def widened(*elements: Expr) -> Expr:
        result = formula(*(element.cast(working_type(dtype)) for element in elements))
        return result if result.dtype == scalar.BOOL else result.cast(dtype)

    return trace.elementwise(widened, *inputs)


def is_quantized(x: Tensor) -> bool:
    return x.dtype.kind in INTEGERS and x.dtype.itemsize <= 2 and x.quantization is not None


def require_scales(*tensors: Tensor) -> None:
    """A scale may be 0: converters give that to a tensor of zeros."""
    for x in tensors:
        require(x.dtype.kind in INTEGERS, f"tensor {x.index} must be quantised, not {x.dtype}")
        count = 0 if x.quantization is None else len(x.quantization.scales)
        require(count == 1, f"tensor {x.index} needs one quantisation scale, not {count}")
        require(0 <= x.scale < math.inf, f"tensor {x.index} cannot have the quantisation scale {x.scale}")


def power_of_two(scale: np.float32) -> int | None:
    """The exponent, if the scale is as near to a power of two as LiteRT asks."""
    if scale == 0:
        return None
    exponent = math.log2(scale)
    return round(exponent) if abs(exponent - round(exponent)) < 1e-3 else None


def stored_range(x: Tensor) -> tuple[int, int]:
    """The lowest and highest value of an integer type, which may be narrower than the dtype that holds it."""
    count = 1 << PACKED_BITS.get(x.info.type, 8 * x.dtype.itemsize)
    return (-count // 2, count // 2 - 1) if x.dtype.kind == "i" else (0, count - 1)


def reach(x: Tensor) -> int:
    """The most steps that a value of x lies from its zero point."""
    return max(abs(end - x.zero_point) for end in stored_range(x))


def scale_ratio(output: Tensor, *factors: Tensor) -> float:
    """How many of the output's steps make one step of the factors' product."""
    return math.prod(float(x.scale) for x in factors) / float(output.scale) if output.scale else 0


def scaled(steps: Expr, real: float | np.float32, largest: int) -> Expr:
    """An int32 of at most this magnitude times a real number. The product is an int64 where an int32 might wrap."""
    if real == 1:
        return steps
    multiplier = Multiplier.of(min(float(real), 2**31 - 1))
    left = int(multiplier.left)
    if left == 0 or largest << left < 2**31 - 2**16:
        return multiplier.apply(steps)
    return (steps.cast(np.int64) * int(multiplier.significand) + (2**30 >> left)) >> (31 - left)


def real_value(stored: Expr, x: Tensor) -> Expr:
    return centered(stored, x).cast(np.float32) * x.scale


def store_whole(steps: Expr, zero_point: Term, output: Tensor, rounding: Callable[[Expr], Expr] = lambda x: x) -> Expr:
    """The stored value for a float count of steps above an int32 zero point. NaN counts as 0."""
    limit = 2**20 if output.dtype.itemsize < 4 else 2**30
    whole = rounding(scalar.clamp(steps, -limit, limit)).cast(np.int32)
    return scalar.clamp(whole + zero_point, *stored_range(output)).cast(output.dtype)


def through_table(function: Callable[[Expr], Expr], x: Tensor, output: Tensor) -> Value:
    """A float32 function of quantised values: an entry for each 8-bit value, or an interpolation for int16."""
    require_scales(x, output)
    require(x.dtype == output.dtype, f"the output must be {x.dtype}, not {output.dtype}")
    if x.dtype == np.int16:
        offset = output.scale * np.float32(output.zero_point)
        table = lut_populate(lambda real: function(real) + offset, x.scale, x.zero_point, output.scale, 0)
        return trace.elementwise(lambda stored: lut_lookup(table, stored), x)
    require(x.dtype.itemsize == 1, f"type {x.dtype} is not supported")

    def entry(stored: Expr) -> Expr:
        steps = function(real_value(stored, x)) * (1 / output.scale)
        return store_whole(steps, output.zero_point, output, scalar.round_away)

    return tabulate(entry, x)


def real_function(function: Callable[[Expr], Expr], x: Tensor, output: Tensor) -> Value:
    """A function of floats or of quantised values."""
    return through_table(function, x, output) if is_quantized(x) else compute(function, FLOATS, x)
