"""Flex operators on rows of unequal lengths. Their shapes depend on data, so they are called during the run."""

import math
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph.layout import broadcast_shapes
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array
from litejit.ops.arithmetic.elements import require_kind
from litejit.ops.core import Context, Tensor, require_dtype
from litejit.ops.flex.attributes import flex_operator
from litejit.ops.layers.padding import require_rank
from litejit.ops.movement.arguments import known_integer, known_integers, require_integers


@flex_operator("RaggedTensorToTensor", runs="python")
def to_tensor(
    op: Context, shape: Tensor, values: Tensor, default: Tensor, *partitions: Tensor, row_partition_types: Sequence[str]
) -> Value:
    """Rows are cut or padded to the shape. Where that is -1, the longest row decides."""
    kinds = list(row_partition_types)
    require(len(kinds) == len(partitions) > 0, f"{len(partitions)} partitions do not fit the types {kinds}")
    levels, count = list(zip(kinds, partitions, strict=True)), partitions[0].size - 1
    if kinds[0] == "FIRST_DIM_SIZE":
        count = known_integer(levels.pop(0)[1], "the count of rows")
    require(count >= 0, f"there cannot be {count} rows")
    rank, item = len(levels) + values.rank, values.shape[1:]
    wanted = known_integers(shape, "the shape", rank) if shape.rank else [-1] * rank
    fits = values.rank and all(n in (-1, own) for n, own in zip(wanted[len(levels) + 1 :], item, strict=True))
    require(fits, f"values of shape {list(values.shape)} do not fit the shape {wanted}")
    extents, places = [count if wanted[0] < 0 else wanted[0]], trace.arange(count, np.int64)
    places[extents[0] :] = -1  # What is cut off has a negative place.
    for (kind, partition), extent in zip(levels, wanted[1:], strict=False):
        rows = _row_numbers(kind, partition, places.size)
        columns = _columns(rows)
        extents.append(int(columns.max(initial=-1)) + 1 if extent < 0 else extent)
        trace.reserve(extents)
        places = np.where((places[rows] >= 0) & (columns < extents[-1]), places[rows] * extents[-1] + columns, -1)
    require(places.size == values.shape[0], f"the rows hold {places.size} values, not {values.shape[0]}")
    trace.reserve(extents)
    sources = np.full(math.prod(extents), places.size)
    sources[places[places >= 0]] = np.flatnonzero(places >= 0)
    return trace.take(
        trace.concatenate([values, trace.broadcast_to(default, (1, *item))], 0), sources.reshape(extents), 0
    )


@flex_operator("RaggedRange", types="floats, integers", runs="python")
def ragged_range(op: Context, starts: Tensor, limits: Tensor, deltas: Tensor) -> Sequence[Value]:
    """The row splits, and the ranges one after another."""
    require_kind("fi", starts, limits, deltas)
    shape = broadcast_shapes((1,), starts.shape, limits.shape, deltas.shape)
    require(len(shape) == 1, f"the inputs must be scalars or vectors, not of shape {list(shape)}")
    start, limit, delta = (np.broadcast_to(trace.known(x), shape) for x in (starts, limits, deltas))
    with np.errstate(all="ignore"):
        spans = limit - start if start.dtype.kind == "f" else (limit.astype(object) - start).astype(float)
        lengths = np.maximum(np.ceil(spans / delta), 0)
        require(delta.all() and np.isfinite(lengths.sum()), "a range has a step of 0, or no finite length")
        trace.reserve([int(lengths.sum(dtype=float))])
        rows = np.repeat(np.arange(lengths.size), lengths.astype(int))
        numbers = start[rows] + _columns(rows).astype(start.dtype) * delta[rows]
    return trace.constant(np.searchsorted(rows, np.arange(lengths.size + 1)), op.nth_output(0).dtype), trace.constant(
        numbers
    )


@flex_operator("CTCGreedyDecoder", types="float32, float64", runs="python")
def ctc_greedy_decoder(
    op: Context, logits: Tensor, lengths: Tensor, *, merge_repeated: bool = False, blank_index: int = -1
) -> Sequence[Value]:
    """From [time, batch, classes] to the labels as a sparse matrix (indices, values, shape), and each row's cost."""
    require_dtype(logits, np.float32, np.float64)
    require_rank(logits, 3, "logits")
    steps, batch, classes = logits.shape
    require(-classes <= blank_index < classes, f"the blank index {blank_index} is not one of {classes} classes")
    require(lengths.shape == (batch,), f"lengths of shape {list(lengths.shape)} do not fit a batch of {batch}")
    trace.check(lambda n: n.cast(np.int64) <= steps, lengths, f"the length {{}} exceeds the {steps} steps")
    scores, is_used = trace.known(logits), trace.arange(steps, np.int64) < trace.known(lengths)[:, None]
    best = scores.argmax(2).T
    is_new = np.diff(best, prepend=-1) != 0 if merge_repeated else True
    rows, times = np.nonzero(is_used & is_new & (best != blank_index % classes))
    columns = _columns(rows)
    sparse = np.stack([rows, columns], 1), best[rows, times], [batch, columns.max(initial=-1) + 1]
    costs = trace.reduce("add", trace.constant(np.where(is_used, -scores.max(2).T, 0)), [1], keep_dims=True)
    return [*(trace.constant(part, np.int64) for part in sparse), costs]


def _row_numbers(kind: str, partition: Value, count: int) -> Array:
    """Which of `count` rows each item lies in."""
    require(kind in ("ROW_SPLITS", "VALUE_ROWIDS"), f"the partition type {kind!r} is not supported")
    require_integers(partition, "a partition")
    numbers = trace.known(partition).ravel().astype(np.int64)
    require((numbers >= np.append(0, numbers[:-1])).all(), f"the {kind} must not be negative or decrease")
    if kind == "VALUE_ROWIDS":
        require(numbers.max(initial=-1) < count, f"the {kind} must lie below the {count} rows")
        return numbers
    require(numbers.size == count + 1 and numbers[0] == 0, f"the {kind} must be {count + 1} numbers from 0 up")
    trace.reserve([int(numbers[-1])])
    return np.repeat(np.arange(count), np.diff(numbers))


def _columns(rows: Array) -> Array:
    """Each item's position within its row, from row numbers in order."""
    return np.arange(rows.size) - np.searchsorted(rows, rows)
