"""Operators that join tensors along an axis, or cut one apart."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, round_away
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.core.quantization import store
from litejit.ops.movement.arguments import known_integer, known_integers


@operator("CONCATENATION")
def concatenation(op: Context, *parts: Tensor, axis: int = 0, fused_activation_function: str = "NONE") -> Value:
    require(fused_activation_function == "NONE", f"the activation {fused_activation_function} is not supported here")
    scaled = [_on_scale_of(op.output, part) for part in parts]
    return _stack(scaled, axis) if all(part.rank == 0 for part in parts) else trace.concatenate(scaled, axis)


@operator("PACK")
def pack(op: Context, *parts: Tensor, values_count: int, axis: int = 0) -> Value:
    require(len(parts) == values_count, f"it needs {values_count} inputs, not {len(parts)}")
    return _stack([_on_scale_of(op.output, part) for part in parts], axis)


@operator("UNPACK")
def unpack(op: Context, x: Tensor, *, num: int, axis: int = 0) -> Sequence[Value]:
    axis = trace.axis_of(axis, x.rank)
    _require_outputs(op, num)
    require(x.shape[axis] == num, f"an axis of length {x.shape[axis]} cannot be unpacked into {num} tensors")
    return [trace.reshape(part, x.shape[:axis] + x.shape[axis + 1 :]) for part in _cut(x, axis, [1] * num)]


@operator("SPLIT", runs="mixed")
def split(op: Context, axis: Tensor, x: Tensor, *, num_splits: int) -> Sequence[Value]:
    _require_outputs(op, num_splits)
    along = trace.axis_of(known_integer(axis, "the axis"), x.rank)
    extent = x.shape[along]
    require(num_splits and extent % num_splits == 0, f"length {extent} cannot be cut into {num_splits} equal parts")
    return _cut(x, along, [extent // num_splits] * num_splits)


@operator("SPLIT_V", runs="mixed")
def split_v(op: Context, x: Tensor, sizes: Tensor, axis: Tensor, *, num_splits: int) -> Sequence[Value]:
    _require_outputs(op, num_splits)
    along = trace.axis_of(known_integer(axis, "the axis"), x.rank)
    given, extent = known_integers(sizes, "the sizes", num_splits), x.shape[along]
    lengths = [extent - (sum(given) + 1) if size == -1 else size for size in given]
    fits = given.count(-1) <= 1 and sum(lengths) == extent and min(lengths, default=0) >= 0
    require(fits, f"length {extent} cannot be cut into sizes {given}")
    return _cut(x, along, lengths)


def _require_outputs(op: Context, count: int) -> None:
    require(len(op.outputs) == count, f"it needs {count} outputs, not {len(op.outputs)}")


def _cut(x: Value, axis: int, lengths: Sequence[int]) -> list[Value]:
    return [trace.slice_axis(x, axis, start, stop) for start, stop in pairwise(accumulate(lengths, initial=0))]


def _stack(parts: Sequence[Value], axis: int) -> Value:
    return trace.concatenate([trace.expand_dims(part, axis) for part in parts], axis)


def _on_scale_of(output: Tensor, x: Tensor) -> Value:
    """Converts 8-bit values to the output's scale and zero point. Other types are copied as stored."""
    if x.info.type not in ("UINT8", "INT8") or (x.scale, x.zero_point) == (output.scale, output.zero_point):
        return x
    require(x.dtype == output.dtype, f"an input is {x.dtype}, but the output is {output.dtype}")
    require(output.scale > 0, "an input is quantised, but the output is not")
    ratio = x.scale * (np.float32(1) / output.scale)
    bias = np.float32(-x.zero_point) * ratio

    def convert(element: Expr) -> Expr:
        return store(round_away(element.cast(np.float32) * ratio + bias).cast(np.int16).cast(np.int32), output)

    return trace.elementwise(convert, x)
