"""Typed scalar expressions: one formula that NumPy evaluates and the code generator vectorises.

Both operands of an operator have the same type. A Python or NumPy number takes the type of the
expression beside it. Integers wrap.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = NDArray[Any]
Number: TypeAlias = bool | int | float | complex | np.generic

BOOL = np.dtype(np.bool_)
COMPARISONS = frozenset({"eq", "ne", "lt", "le"})


def _operator(op: str, swapped: bool = False) -> Callable[[Expr, Term], Expr]:
    return lambda a, b: apply(op, b, a) if swapped else apply(op, a, b)


class Expr:
    """An immutable expression. Equal expressions are one object, so `==` is identity: compare with `equal`."""

    __slots__ = ("__weakref__", "_inner", "args", "detail", "dtype", "op")
    __array_ufunc__ = None
    _interned: ClassVar[weakref.WeakValueDictionary[Any, Expr]] = weakref.WeakValueDictionary()

    op: str
    dtype: DType
    args: tuple[Expr, ...]
    detail: Any
    """An argument's position, or the bytes of a literal or a table."""
    _inner: list[Expr] | None
    """What `walk` has found before the expression itself."""

    def __new__(cls, op: str, dtype: DTypeLike, args: tuple[Expr, ...] = (), detail: Any = None) -> Expr:
        key = op, np.dtype(dtype), args, detail
        self = cls._interned.get(key)
        if self is None:
            self = super().__new__(cls)
            self.op, self.dtype, self.args, self.detail = key
            self._inner = None
            cls._interned[key] = self
        return self

    @property
    def data(self) -> Array:
        """The entries of a lookup's table, or a literal's one value."""
        return np.frombuffer(self.detail, self.dtype)

    @property
    def number(self) -> Any:
        """A literal's value as a Python number, and None for any other expression."""
        return self.data[0].item() if self.op == "literal" else None

    def cast(self, dtype: DTypeLike) -> Expr:
        """Converts as C does, except that a float saturates the integer type and NaN becomes 0."""
        return self if self.dtype == dtype else Expr("cast", dtype, (self,))

    def bitcast(self, dtype: DTypeLike) -> Expr:
        if np.dtype(dtype).itemsize != self.dtype.itemsize:
            raise TypeError(f"cannot reinterpret {self.dtype} as {np.dtype(dtype)}")
        return self if self.dtype == dtype else Expr("bitcast", dtype, (self,))

    def __bool__(self) -> bool:
        raise TypeError("an expression has no truth value: use select")

    def __repr__(self) -> str:
        if self.op in ("argument", "literal"):
            return f"x{self.detail}" if self.op == "argument" else repr(self.number)
        name = self.dtype.name if self.op == "cast" else self.op
        return f"{name}({', '.join(map(repr, self.args))})"

    def __neg__(self) -> Expr:
        return apply("neg", self)

    def __abs__(self) -> Expr:
        return apply("abs", self)

    def __invert__(self) -> Expr:
        return apply("not", self)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    # Integer `/` rounds toward zero, as in C, and gives 0 for a zero divisor.
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __and__, __rand__ = _operator("and"), _operator("and", True)
    __or__, __ror__ = _operator("or"), _operator("or", True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", True)
    # A shift's amount must lie within the type's width.
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", True)
    __rshift__, __rrshift__ = _operator("shr"), _operator("shr", True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", True)
    __le__, __ge__ = _operator("le"), _operator("le", True)


Term: TypeAlias = Expr | Number


def argument(position: int, dtype: DTypeLike) -> Expr:
    return Expr("argument", dtype, (), position)


def literal(number: Number, dtype: DTypeLike) -> Expr:
    plain = number.item() if isinstance(number, np.generic) else number
    if np.dtype(dtype).kind in "iub" and not isinstance(plain, int):
        raise TypeError(f"{number!r} is not a value of {np.dtype(dtype)}")
    try:
        with np.errstate(over="ignore"):
            return Expr("literal", dtype, (), np.array(plain, dtype).tobytes())
    except OverflowError:
        raise ValueError(f"a zero point, size or option gives {plain}, which {np.dtype(dtype)} cannot hold") from None


def _unify(op: str, terms: tuple[Term, ...]) -> tuple[Expr, ...]:
    dtypes = {term.dtype for term in terms if isinstance(term, Expr)}
    if len(dtypes) != 1:
        raise TypeError(f"{op} needs operands of one type, not {' and '.join(sorted(map(str, dtypes))) or 'numbers'}")
    (dtype,) = dtypes
    return tuple(term if isinstance(term, Expr) else literal(term, dtype) for term in terms)


def apply(op: str, *terms: Term) -> Expr:
    """Builds an operation on terms of one type."""
    args = _unify(op, terms)
    return Expr(op, BOOL if op in COMPARISONS else args[0].dtype, args)


def _function(op: str) -> Callable[..., Expr]:
    return lambda *terms: apply(op, *terms)


equal, not_equal = _function("eq"), _function("ne")
minimum, maximum = _function("min"), _function("max")
"""NaN if either operand is NaN."""
remainder = _function("rem")
"""Has the sign of the dividend, as in C. An integer remainder by zero is 0."""
floor, ceil, round_even, round_away = map(_function, ("floor", "ceil", "round_even", "round_away"))
sqrt, exp, log, tanh, erf, sin, cos = map(_function, ("sqrt", "exp", "log", "tanh", "erf", "sin", "cos"))
exp2, rsqrt = _function("exp2"), _function("rsqrt")
power, atan2, copysign = _function("pow"), _function("atan2"), _function("copysign")
fma = _function("fma")
"""a * b + c, rounded once where the CPU can."""
leading_zeros = _function("clz")
rescale = _function("rescale")
"""rescale(x, multiplier, shift), all int32, is x * multiplier / 2**(31 + shift) as LiteRT rounds it.

The product is divided by 2**31 with ties upward, then by 2**shift with ties away from zero. The
shift lies in 0..31, and x and the multiplier are not both -2**31.
"""


def clamp(x: Expr, low: Term, high: Term) -> Expr:
    return minimum(maximum(x, low), high)


def polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    """The coefficients begin with the constant term."""
    result = literal(coefficients[-1], x.dtype)
    for coefficient in reversed(coefficients[:-1]):
        result = fma(result, x, coefficient)
    return result


def select(condition: Expr, chosen: Term, otherwise: Term) -> Expr:
    if condition.dtype != BOOL:
        raise TypeError(f"a condition must be bool, not {condition.dtype}")
    args = _unify("select", (chosen, otherwise))
    return Expr("select", args[0].dtype, (condition, *args))


def lookup(table: ArrayLike, index: Expr) -> Expr:
    """The entry of a one-dimensional table at an integer index, which is clamped into the table."""
    entries = np.asarray(table)
    return Expr("lookup", entries.dtype, (index,), entries.tobytes())


def walk(root: Expr) -> list[Expr]:
    """Every distinct part of the expression, each after its own parts."""
    if root._inner is None:
        seen: dict[Expr, None] = {}
        _visit(root, seen)
        root._inner = list(seen)[:-1]
    return [*root._inner, root]


def _visit(expr: Expr, seen: dict[Expr, None]) -> None:
    for arg in expr.args:
        if arg not in seen:
            _visit(arg, seen)
    seen[expr] = None


def rewrite(root: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Applies the rule to each part, from the leaves up."""
    done: dict[Expr, Expr] = {}
    for expr in walk(root):
        args = tuple(map(done.__getitem__, expr.args))
        done[expr] = rule(expr if args == expr.args else Expr(expr.op, expr.dtype, args, expr.detail))
    return done[root]


def substitute(root: Expr, arguments: Iterable[Expr]) -> Expr:
    """Puts an expression in the place of each argument."""
    replacements = list(arguments)
    return rewrite(root, lambda expr: replacements[expr.detail] if expr.op == "argument" else expr)
