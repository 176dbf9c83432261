"""Operators that move blocks of space into the channels or the batch, and back."""

import math

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.movement.arguments import known_integers, known_margins, real_zero


@operator("SPACE_TO_DEPTH")
def space_to_depth(op: Context, x: Tensor, *, block_size: int) -> Value:
    batch, height, width, channels = _image_shape(x)
    rows, columns = _divided(height, block_size), _divided(width, block_size)
    blocks = trace.reshape(x, (batch, rows, block_size, columns, block_size * channels))
    return trace.reshape(trace.transpose(blocks, (0, 1, 3, 2, 4)), (batch, rows, columns, block_size**2 * channels))


@operator("DEPTH_TO_SPACE")
def depth_to_space(op: Context, x: Tensor, *, block_size: int) -> Value:
    batch, rows, columns, depth = _image_shape(x)
    channels = _divided(_divided(depth, block_size), block_size)
    blocks = trace.reshape(x, (batch, rows, columns, block_size, block_size * channels))
    shape = batch, rows * block_size, columns * block_size, channels
    return trace.reshape(trace.transpose(blocks, (0, 1, 3, 2, 4)), shape)


@operator("SPACE_TO_BATCH_ND", runs="mixed")
def space_to_batch(op: Context, x: Tensor, block_shape: Tensor, paddings: Tensor) -> Value:
    block, rest = _block_and_rest(x, block_shape)
    margins = [(0, 0), *known_margins(paddings, len(block))] + [(0, 0)] * len(rest)
    padded = trace.pad(x, margins, real_zero(op.output))
    counts = [_divided(extent, size) for extent, size in zip(padded.shape[1:], block, strict=False)]
    pairs = [n for pair in zip(counts, block, strict=True) for n in pair]
    blocks = trace.reshape(padded, (x.shape[0], *pairs, math.prod(rest)))
    shape = math.prod(block) * x.shape[0], *counts, *rest
    return trace.reshape(trace.transpose(blocks, _blocks_first(len(block))), shape)


@operator("BATCH_TO_SPACE_ND", runs="mixed")
def batch_to_space(op: Context, x: Tensor, block_shape: Tensor, crops: Tensor) -> Value:
    block, rest = _block_and_rest(x, block_shape)
    batch, counts = _divided(x.shape[0], math.prod(block)), x.shape[1 : 1 + len(block)]
    space = [count * size for count, size in zip(counts, block, strict=True)]
    kept = [slice(None)]
    for extent, (before, after) in zip(space, known_margins(crops, len(block)), strict=True):
        require(before + after <= extent, f"{before} and {after} cannot be cropped from length {extent}")
        kept.append(slice(before, extent - after))
    blocks, order = trace.reshape(x, (*block, batch, *counts, math.prod(rest))), _blocks_first(len(block))
    interleaved = trace.transpose(blocks, [order.index(axis) for axis in range(blocks.rank)])
    return trace.sliced(trace.reshape(interleaved, (batch, *space, *rest)), kept)


def _image_shape(x: Value) -> tuple[int, ...]:
    require(x.rank == 4, f"the input must have rank 4, not shape {list(x.shape)}")
    return x.shape


def _divided(extent: int, size: int) -> int:
    require(size > 0 and extent % size == 0, f"length {extent} cannot be divided into blocks of {size}")
    return extent // size


def _block_and_rest(x: Value, block_shape: Value) -> tuple[list[int], tuple[int, ...]]:
    """The block's shape, and that of the axes after the spatial ones."""
    block = known_integers(block_shape, "the block shape")
    require(len(block) < x.rank and min(block, default=1) > 0, f"block {block} does not fit shape {list(x.shape)}")
    return block, x.shape[1 + len(block) :]


def _blocks_first(rank: int) -> list[int]:
    """The permutation from [batch, count, size, count, size, ..., rest] to [*sizes, batch, *counts, rest]."""
    return [*range(2, 2 * rank + 1, 2), 0, *range(1, 2 * rank + 2, 2)]
