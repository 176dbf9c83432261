"""Rearranges elements without changing them. Axes may be negative, and all arguments are checked."""

import math
from collections.abc import Sequence

import numpy as np

from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, require
from litejit.graph.primitives import Assemble, View
from litejit.graph.scalar import Number
from litejit.trace.recorder import Operand, as_value, constant, emit


def axis_of(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} does not exist at rank {rank}")
    return int(axis) % rank


def view(x: Operand, layout: Layout) -> Value:
    x = as_value(x)
    layout = Layout(tuple(map(int, layout.shape)), tuple(map(int, layout.strides)), int(layout.offset))
    return x if layout == Layout.dense(x.shape) else emit(View(layout), x)[0]


def reshape(x: Operand, shape: Sequence[int]) -> Value:
    """One dimension may be -1."""
    extents = [int(extent) for extent in shape]
    if extents.count(-1) == 1:
        others = math.prod(extent for extent in extents if extent != -1)
        nonzero = math.prod(filter(None, x.shape)) // math.prod(extent for extent in extents if extent not in (0, -1))
        extents[extents.index(-1)] = x.size // others if others else nonzero
    fits = math.prod(extents) == x.size and min(extents, default=0) >= 0
    require(fits, f"shape {list(x.shape)} cannot be reshaped to {[int(extent) for extent in shape]}")
    return view(x, Layout.dense(extents))


def expand_dims(x: Operand, axis: int) -> Value:
    axis = axis_of(axis, len(x.shape) + 1)
    return reshape(x, (*x.shape[:axis], 1, *x.shape[axis:]))


def transpose(x: Operand, axes: Sequence[int]) -> Value:
    rank = len(x.shape)
    order = [axis_of(axis, rank) for axis in axes]
    require(sorted(order) == list(range(rank)), f"{order} is not a permutation of {rank} axes")
    return view(x, Layout.dense(x.shape).transposed(order))


def broadcast_to(x: Operand, shape: Sequence[int]) -> Value:
    target = tuple(map(int, shape))
    return as_value(x) if x.shape == target else view(x, Layout.dense(x.shape).broadcast(target))


def sliced(x: Operand, slices: Sequence[slice]) -> Value:
    """Slices the leading axes as Python does."""
    require(len(slices) <= len(x.shape), f"{len(slices)} axes cannot be sliced at rank {len(x.shape)}")
    return view(x, Layout.dense(x.shape).sliced(slices))


def slice_axis(x: Operand, axis: int, start: int | None, stop: int | None, step: int = 1) -> Value:
    return sliced(x, [slice(None)] * axis_of(axis, len(x.shape)) + [slice(start, stop, step)])


def windows(x: Value, sizes: Sequence[int], steps: Sequence[int], dilations: Sequence[int]) -> Value:
    """The sliding windows of [batch, *space, channels], as [batch, *positions, *sizes, channels]."""
    require(min(*sizes, *steps, *dilations) > 0, "window sizes, strides and dilations must be positive")
    batch, *space, channel = Layout.dense(x.shape).strides
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(sizes, dilations, strict=True)]
    counts = [max((n - span) // step + 1, 0) for n, span, step in zip(x.shape[1:-1], spans, steps, strict=True)]
    strides = (batch, *np.multiply(space, steps), *np.multiply(space, dilations), channel)
    return view(x, Layout((x.shape[0], *counts, *sizes, x.shape[-1]), strides))


def assemble(
    shape: Sequence[int], parts: Sequence[tuple[Operand, Sequence[slice]]], fill: Value | Number | bytes | None = None
) -> Value:
    """A new array with each part in its own slices, and `fill` wherever there is none."""
    whole = Layout.dense([int(extent) for extent in shape])
    inputs = [as_value(part) for part, _ in parts]
    if len(inputs) == 1 and inputs[0].shape == whole.shape and whole.sliced(parts[0][1]) == whole:
        return inputs[0]
    if fill is not None:
        inputs.append(reshape(fill, ()) if isinstance(fill, Value) else constant(fill, inputs[0].dtype))
    return emit(Assemble(whole.shape, tuple(whole.sliced(slices) for _, slices in parts)), *inputs)[0]


def concatenate(parts: Sequence[Operand], axis: int) -> Value:
    require(parts, "there is nothing to concatenate")
    first = parts[0].shape
    axis = axis_of(axis, len(first))
    placed, end = [], 0
    for part in parts:
        fits = len(part.shape) == len(first) and all(n == first[a] for a, n in enumerate(part.shape) if a != axis)
        require(fits, f"shapes {list(first)} and {list(part.shape)} cannot be joined along axis {axis}")
        placed.append((part, [slice(None)] * axis + [slice(end, end + part.shape[axis])]))
        end += part.shape[axis]
    return assemble((*first[:axis], end, *first[axis + 1 :]), placed)


def pad(x: Operand, margins: Sequence[Sequence[int]], fill: Value | Number | bytes = 0) -> Value:
    """Adds (before, after) elements to each axis."""
    amounts = [(int(before), int(after)) for before, after in margins]
    require(len(amounts) == len(x.shape), f"{len(amounts)} paddings do not fit rank {len(x.shape)}")
    require(all(min(pair) >= 0 for pair in amounts), f"paddings {amounts} must not be negative")
    shape = [before + extent + after for extent, (before, after) in zip(x.shape, amounts, strict=True)]
    inside = [slice(before, before + extent) for extent, (before, _) in zip(x.shape, amounts, strict=True)]
    return assemble(shape, [(x, inside)], fill)
