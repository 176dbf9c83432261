"""Flex functions of elements that no builtin computes."""

from collections.abc import Callable
from functools import partial

from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr
from litejit.ops.arithmetic.elements import FLOATS, INTEGERS, NUMBERS, compute
from litejit.ops.core import Context, Tensor
from litejit.ops.flex.attributes import flex_operator


def _cosh(x: Expr) -> Expr:
    root = scalar.exp(abs(x) / 2)  # exp(x) overflows before cosh(x) does.
    return root / 2 * root + 0.5 / (root * root)


def _selu(x: Expr) -> Expr:
    expm1 = scalar.tanh(x / 2) * (scalar.exp(x) + 1)
    return scalar.select(x < 0, 1.7580993408473768 * expm1, 1.0507009873554805 * x)


def _softplus(x: Expr) -> Expr:
    small = scalar.exp(-abs(x))
    lost = small - ((1 + small) - 1)  # What rounding takes from the logarithm's argument.
    return scalar.maximum(x, 0) + (scalar.log(1 + small) + lost / (1 + small))


_KINDS = {"floats": FLOATS, "integers": INTEGERS, "floats, integers": NUMBERS, "floats, complex": FLOATS + "c"}
_FORMULAS: dict[str, tuple[str, Callable[..., Expr]]] = {
    "Atan": ("floats", lambda x: scalar.atan2(x, 1)),
    "BitwiseAnd": ("integers", lambda a, b: a & b),
    "BitwiseOr": ("integers", lambda a, b: a | b),
    "ClipByValue": ("floats, integers", lambda x, low, high: scalar.maximum(scalar.minimum(x, high), low)),
    "Cosh": ("floats", _cosh),
    "DivNoNan": ("floats, complex", lambda a, b: scalar.select(scalar.equal(b, 0), 0, a / b)),
    "Erf": ("floats", lambda x: scalar.erf(x)),
    "Invert": ("integers", lambda x: ~x),
    "IsFinite": ("floats", lambda x: abs(x) < float("inf")),
    "LeftShift": ("integers", lambda x, amount: x << scalar.clamp(amount, 0, 8 * x.dtype.itemsize - 1)),
    "Reciprocal": ("floats, complex", lambda x: 1 / x),
    "Selu": ("floats", _selu),
    "Sinh": ("floats", lambda x: scalar.tanh(x) * _cosh(x)),
    "Softplus": ("floats", _softplus),
    "Softsign": ("floats", lambda x: x / (1 + abs(x))),
    "Tan": ("floats", lambda x: scalar.sin(x) / scalar.cos(x)),
}


def _apply(kinds: str, formula: Callable[..., Expr], op: Context, *inputs: Tensor) -> Value:
    count = formula.__code__.co_argcount
    require(len(inputs) == count, f"it takes {count} inputs, not {len(inputs)}")
    return compute(formula, kinds, *inputs)


for _name, (_types, _formula) in _FORMULAS.items():
    _register = flex_operator(_name, types=_types, runs="mixed" if "complex" in _types else "compiled")
    _register(partial(_apply, _KINDS[_types], _formula))
