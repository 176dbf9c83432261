"""Operators that read a shape, or give the same elements another."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, equal, select
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import known_integer, require_integers


@operator("SHAPE")
def shape_of(op: Context, x: Tensor) -> Value:
    require_dtype(op.output, np.int32, np.int64)
    return trace.constant(x.shape, op.output.dtype)


@operator("RANK")
def rank_of(op: Context, x: Tensor) -> Value:
    return trace.constant(x.rank, np.int32)


@operator("BROADCAST_ARGS", types="int32, int64")
def broadcast_args(op: Context, a: Tensor, b: Tensor) -> Value:
    require(a.rank == b.rank == 1, f"the shapes must be vectors, not of rank {a.rank} and {b.rank}")
    require_integers(a, "the shapes")
    require_dtype(b, a.dtype)
    first, second = (trace.pad(x, [(max(a.size, b.size) - x.size, 0)], 1) for x in (a, b))
    for shape in first, second:
        trace.check(lambda extent: extent >= 0, shape, "a shape has the negative dimension {}")

    def clash(m: Expr, n: Expr) -> Expr:
        return select(equal(m, n) | equal(m, 1), 1, n)

    message = "the shapes cannot be broadcast together: a dimension of {} in the second does not fit"
    trace.check(lambda extent: equal(extent, 1), trace.elementwise(clash, first, second), message)
    return trace.elementwise(lambda m, n: select(equal(m, 1), n, m), first, second)


@operator("RESHAPE", runs="mixed")
def reshape(op: Context, x: Tensor, shape: Tensor | None = None, *, new_shape: Sequence[int] = ()) -> Value:
    if shape is not None and shape.rank == 1 and shape.dtype == np.int32:
        return trace.reshape(x, trace.option(shape).tolist())
    # Old converters wrote a scalar's shape as [0].
    return trace.reshape(x, () if list(new_shape) == [0] and x.size else new_shape)


@operator("SQUEEZE")
def squeeze(op: Context, x: Tensor, *, squeeze_dims: Sequence[int] = ()) -> Value:
    ones = {axis for axis, extent in enumerate(x.shape) if extent == 1}
    dropped = {trace.axis_of(axis, x.rank) for axis in squeeze_dims} or ones
    require(dropped <= ones, f"axes {sorted(dropped - ones)} of shape {list(x.shape)} do not have length 1")
    return trace.reshape(x, [extent for axis, extent in enumerate(x.shape) if axis not in dropped])


@operator("EXPAND_DIMS", runs="mixed")
def expand_dims(op: Context, x: Tensor, axis: Tensor) -> Value:
    return trace.expand_dims(x, known_integer(axis, "the axis"))
