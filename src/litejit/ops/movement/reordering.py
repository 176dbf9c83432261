"""Operators that permute, reverse or repeat elements."""

import numpy as np

from litejit import trace
from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, select
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.movement.arguments import known_integers, known_shape, require_integers


@operator("TRANSPOSE", runs="mixed")
def transpose(op: Context, x: Tensor, permutation: Tensor) -> Value:
    return trace.transpose(x, known_integers(permutation, "the permutation"))


@operator("BROADCAST_TO", runs="mixed")
def broadcast_to(op: Context, x: Tensor, shape: Tensor) -> Value:
    return trace.broadcast_to(x, known_shape(shape))


@operator("TILE", runs="mixed")
def tile(op: Context, x: Tensor, multiples: Tensor) -> Value:
    counts = known_integers(multiples, "the multiples", x.rank)
    require(min(counts, default=0) >= 0, f"the multiples {counts} must not be negative")
    pairs = list(zip(counts, x.shape, strict=True))
    spread = trace.reshape(x, [n for extent in x.shape for n in (1, extent)])
    repeated = trace.broadcast_to(spread, [n for pair in pairs for n in pair])
    return trace.reshape(repeated, [count * extent for count, extent in pairs])


@operator("REVERSE_V2", runs="mixed")
def reverse(op: Context, x: Tensor, axes: Tensor) -> Value:
    flipped = [trace.axis_of(axis, x.rank) for axis in known_integers(axes, "the axes")]
    require(len(set(flipped)) == len(flipped), f"the axes {flipped} must differ")
    return trace.sliced(x, [slice(None, None, -1 if axis in flipped else 1) for axis in range(x.rank)])


@operator("REVERSE_SEQUENCE")
def reverse_sequence(op: Context, x: Tensor, lengths: Tensor, *, seq_dim: int = 0, batch_dim: int = 0) -> Value:
    time, batch = trace.axis_of(seq_dim, x.rank), trace.axis_of(batch_dim, x.rank)
    require(time != batch, f"axis {time} cannot be both the sequence and the batch")
    require_integers(lengths, "the lengths")
    require(lengths.shape == (x.shape[batch],), f"{x.shape[batch]} lengths are needed, not {list(lengths.shape)}")
    whole, longest = Layout.dense(x.shape), x.shape[time]
    message = f"length {{}} is out of range for sequences of {longest}"
    trace.check(lambda n: (n >= 0) & (n.cast(np.int64) <= longest), lengths, message)

    def along(axis: int, vector: trace.Operand) -> Value:
        return trace.reshape(vector, (x.shape[axis],) + (1,) * (x.rank - axis - 1))

    def offset(step: Expr, length: Expr) -> Expr:
        return select(step < length, length - 1 - step, step) * whole.strides[time]

    steps = trace.arange(longest, np.int32)
    offsets = trace.elementwise(offset, along(time, steps), along(batch, trace.cast(lengths, np.int32)))
    strides = tuple(0 if axis == time else stride for axis, stride in enumerate(whole.strides))
    return trace.gather(x, Layout(x.shape, strides), offsets)
