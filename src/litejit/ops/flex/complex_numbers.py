"""Flex functions of complex numbers."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from litejit import trace
from litejit.graph import scalar
from litejit.graph.layout import broadcast_shapes
from litejit.graph.nodes import Value
from litejit.graph.scalar import Array
from litejit.ops.arithmetic.elements import FLOATS, compute, require_kind
from litejit.ops.arithmetic.unary import imag, real
from litejit.ops.core import Context, Tensor, require_dtype
from litejit.ops.flex.attributes import flex_operator
from litejit.ops.movement.arguments import known_integers

OF_COMPLEX: dict[str, Callable[..., Array]] = {
    "Cos": np.cos,
    "Equal": np.equal,
    "Exp": np.exp,
    "Log": np.log,
    "Neg": np.negative,
    "NotEqual": np.not_equal,
    "Pow": np.power,
    "Rsqrt": lambda z: 1 / np.sqrt(z),
    "Sigmoid": lambda z: np.where(z.real < 0, np.exp(z) / (1 + np.exp(z)), 1 / (1 + np.exp(-z))),
    "Sin": np.sin,
    "Sqrt": np.sqrt,
    "Tanh": np.tanh,
}
"""Those whose builtins take only real numbers."""


def in_numpy(function: Callable[..., Array], dtype: DTypeLike, *inputs: Value) -> Value:
    """An element-wise function of inputs that are broadcast together."""
    quiet, shape = np.errstate(all="ignore")(function), broadcast_shapes(*(x.shape for x in inputs))
    return trace.host(lambda *arrays: [quiet(*arrays)], inputs, [(shape, dtype)])[0]


def conjugate(x: Value) -> Value:
    return in_numpy(np.conj, x.dtype, x) if x.dtype.kind == "c" else x


def total(x: Value, axes: Value, *, is_mean: bool, keep_dims: bool) -> Value:
    sums = trace.reduce("add", x, known_integers(axes, "the axes"), keep_dims)
    return trace.elementwise(lambda z: z / (x.size // sums.size), sums) if is_mean and sums.size else sums


@flex_operator("Complex", types="float32, float64", runs="python")
def complex_(op: Context, real_part: Tensor, imaginary_part: Tensor) -> Value:
    require_dtype(real_part, np.float32, np.float64)
    require_kind(FLOATS, real_part, imaginary_part)
    dtype = np.promote_types(real_part.dtype, np.complex64)
    return in_numpy(partial(_joined, dtype), dtype, real_part, imaginary_part)


@flex_operator("Conj", runs="mixed")
def conj(op: Context, x: Tensor) -> Value:
    return conjugate(x)


@flex_operator("ConjugateTranspose", runs="mixed")
def conjugate_transpose(op: Context, x: Tensor, order: Tensor) -> Value:
    return trace.transpose(conjugate(x), known_integers(order, "the permutation"))


@flex_operator("Angle", types="complex", runs="mixed")
def angle(op: Context, x: Tensor) -> Value:
    return compute(scalar.atan2, FLOATS, imag(op, x), real(op, x))


def _joined(dtype: DTypeLike, a: Array, b: Array) -> Array:
    """With a + 1j * b, an infinite b would make the real part NaN."""
    result = np.empty(np.broadcast(a, b).shape, dtype)
    result.real, result.imag = a, b
    return result
