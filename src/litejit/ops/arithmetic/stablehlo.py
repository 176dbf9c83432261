"""StableHLO's element-wise operators. They do not broadcast, and they ignore quantisation."""

from litejit.graph import scalar
from litejit.graph.nodes import Value
from litejit.graph.scalar import BOOL, Expr
from litejit.ops.arithmetic.binary import Combine
from litejit.ops.arithmetic.elements import INTEGERS, NUMBERS, compute, require_one_shape
from litejit.ops.core import Context, Tensor, operator

_TYPES = "floats, integers, bool"


def _combined(a: Tensor, b: Tensor, numbers: Combine, bools: Combine, kinds: str = NUMBERS) -> Value:
    require_one_shape(a, b)
    return compute(bools if a.dtype == BOOL else numbers, kinds + "b", a, b)


def _either(x: Expr, y: Expr) -> Expr:
    return x | y


def _both(x: Expr, y: Expr) -> Expr:
    return x & y


@operator("STABLEHLO_ADD", types=_TYPES)
def add(op: Context, a: Tensor, b: Tensor) -> Value:
    return _combined(a, b, lambda x, y: x + y, _either)


@operator("STABLEHLO_MULTIPLY", types=_TYPES)
def multiply(op: Context, a: Tensor, b: Tensor) -> Value:
    return _combined(a, b, lambda x, y: x * y, _both)


@operator("STABLEHLO_MAXIMUM", types=_TYPES)
def maximum(op: Context, a: Tensor, b: Tensor) -> Value:
    return _combined(a, b, scalar.maximum, _either)


@operator("STABLEHLO_MINIMUM", types=_TYPES)
def minimum(op: Context, a: Tensor, b: Tensor) -> Value:
    return _combined(a, b, scalar.minimum, _both)


@operator("STABLEHLO_AND", types="integers, bool")
def and_(op: Context, a: Tensor, b: Tensor) -> Value:
    return _combined(a, b, _both, _both, INTEGERS)


@operator("STABLEHLO_SHIFT_LEFT", types="integers")
def shift_left(op: Context, a: Tensor, b: Tensor) -> Value:
    """An amount outside the type's width gives 0."""

    def formula(x: Expr, amount: Expr) -> Expr:
        within = amount & (8 * x.dtype.itemsize - 1)
        return scalar.select(scalar.equal(within, amount), x << within, 0)

    require_one_shape(a, b)
    return compute(formula, INTEGERS, a, b)
