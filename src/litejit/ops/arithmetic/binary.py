"""Arithmetic on two inputs, broadcast together."""

from collections.abc import Callable

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value
from litejit.graph.scalar import Expr
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.core.quantization import Multiplier, activate, centered, store


@operator("ADD", types="float32, int32, int64, int8, uint8, int16")
def add(op: Context, a: Tensor, b: Tensor, *, fused_activation_function: str = "NONE") -> Value:
    return _sum(op, a, b, lambda x, y: x + y, fused_activation_function)


def _sum(op: Context, a: Tensor, b: Tensor, combine: Callable[[Expr, Expr], Expr], activation: str) -> Value:
    output = op.output
    if output.quantization is None:
        return trace.elementwise(lambda x, y: activate(combine(x, y), activation), a, b)
    headroom = 15 if output.dtype == np.int16 else 20
    common_scale = 2 * float(max(a.scale, b.scale))

    def on_common_scale(element: Expr, x: Tensor) -> Expr:
        return Multiplier.of(float(x.scale) / common_scale).apply(centered(element, x) << headroom)

    def formula(x: Expr, y: Expr) -> Expr:
        total = combine(on_common_scale(x, a), on_common_scale(y, b))
        return store(Multiplier.of(common_scale / (float(output.scale) * 2**headroom)).apply(total), output, activation)

    return trace.elementwise(formula, a, b)
