"""Finds the positions of the largest, the smallest and the distinct elements."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import BOOL, Array, Expr, select
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import known_integer

_NUMBERS = "float32", "float64", "int8", "uint8", "int16", "int32", "int64"
_TYPES = ", ".join(_NUMBERS)
_MOST_ROUNDS = 256
"""Up to this many of the largest elements are found one by one, in generated code."""


@operator("ARG_MAX", types=f"{_TYPES}, bool")
def arg_max(op: Context, x: Tensor, axis: Tensor) -> Value:
    return _arg_extreme("max", x, known_integer(axis, "the axis"), op.output)


@operator("ARG_MIN", types=f"{_TYPES}, bool")
def arg_min(op: Context, x: Tensor, axis: Tensor) -> Value:
    return _arg_extreme("min", x, known_integer(axis, "the axis"), op.output)


@operator("TOPK_V2", types=_TYPES, runs="mixed")
def top_k(op: Context, x: Tensor, k: Tensor) -> Sequence[Value]:
    require_dtype(x, *_NUMBERS)
    values, indices = largest(x, max(known_integer(k, "k"), 0))
    index_type = op.nth_output(1).dtype
    require_dtype(op.outputs[1], np.int16, np.int32)
    fits = x.shape[-1] - 1 <= np.iinfo(index_type.name).max
    require(fits, f"{index_type} cannot index a row of {x.shape[-1]} elements")
    return values, trace.cast(indices, index_type)


@operator("UNIQUE", types=_TYPES, runs="python")
def unique(op: Context, x: Tensor) -> Sequence[Value]:
    """The distinct values in order of first appearance, and each element's position among them."""
    require_dtype(x, *_NUMBERS)
    require_dtype(op.nth_output(1), np.int32, np.int64)
    require(x.rank == 1, f"the input must be a vector, not of shape {list(x.shape)}")
    elements = trace.known(x)
    _, firsts, groups = np.unique(elements, return_index=True, return_inverse=True, equal_nan=False)
    positions = firsts.argsort().argsort()
    return trace.constant(elements[np.sort(firsts)]), trace.constant(positions[groups], op.outputs[1].dtype)


def first_index(x: Value, wanted: Value, axis: int = -1) -> Value:
    """The lowest index along the axis at which x equals `wanted`, or else 0. Its type is the narrowest that fits."""
    axis = trace.axis_of(axis, x.rank)
    extent = x.shape[axis]
    positions = trace.arange(extent, np.min_scalar_type(extent)).reshape(extent, *[1] * (x.rank - axis - 1))
    hits = trace.elementwise(lambda a, b, index: select(scalar.equal(a, b), index, extent), x, wanted, positions)
    return trace.elementwise(lambda index: select(index < extent, index, 0), trace.reduce("min", hits, [axis]))


def largest(x: Value, k: int) -> tuple[Value, Value]:
    """The k largest of each row in descending order, and their int32 indices. NaN comes last; ties keep their order."""
    extent, shape = x.shape[trace.axis_of(-1, x.rank)], (*x.shape[:-1], k)
    require(k <= extent, f"a row of {extent} elements has no {k} largest")
    if not math.prod(shape):
        return trace.constant(np.empty(shape, x.dtype)), trace.constant(np.empty(shape, np.int32))
    keys = trace.elementwise(_descending_key, x)
    if x.dtype.itemsize <= 4 and (k == 1 or (k <= _MOST_ROUNDS and keys.constant is None)):
        indices = _lowest_in_rounds(keys, k)
    else:
        (indices,) = trace.host(partial(_lowest_by_sorting, k), [keys], [(shape, np.int32)])
    return trace.gather(x, Layout(shape, (*Layout.dense(x.shape).strides[:-1], 0)), indices), indices


def _arg_extreme(combiner: Literal["min", "max"], x: Tensor, axis: int, output: Tensor) -> Value:
    """NaN is passed over."""
    require_dtype(x, *_NUMBERS, BOOL)
    require_dtype(output, np.int32, np.int64)
    require(x.shape[trace.axis_of(axis, x.rank)], f"axis {axis} of shape {list(x.shape)} is empty")
    if x.dtype.kind in "iu" and x.dtype.itemsize <= 2:
        keys = trace.elementwise(_descending_key, x) if combiner == "max" else x
        order = [*(other for other in range(x.rank) if other != axis % x.rank), axis]
        lowest = _lowest_in_rounds(trace.transpose(keys, order), 1)
        return trace.cast(trace.reshape(lowest, lowest.shape[:-1]), output.dtype)
    worst = -np.inf if combiner == "max" else np.inf
    numbers = trace.elementwise(lambda e: select(scalar.equal(e, e), e, worst) if e.dtype.kind == "f" else e, x)
    return trace.cast(first_index(x, trace.reduce(combiner, numbers, [axis], keep_dims=True), axis), output.dtype)


def _descending_key(x: Expr) -> Expr:
    """An integer of the same width that falls as x rises. Both zeros have one key, and NaN has the highest."""
    if x.dtype.kind != "f":
        return ~x
    bits, highest = x.bitcast(np.dtype(f"i{x.dtype.itemsize}")), 2 ** (8 * x.dtype.itemsize - 1) - 1
    magnitude = bits & highest
    return select(scalar.equal(x, x), select(bits < 0, magnitude, -magnitude), highest)


def _lowest_in_rounds(keys: Value, k: int) -> Value:
    """With its index in its low bits each key is distinct, so the next is the lowest above the last."""
    index_bits = (keys.shape[-1] - 1).bit_length()
    dtype = np.min_scalar_type(-(2 ** (8 * keys.dtype.itemsize + index_bits)))
    positions = trace.arange(keys.shape[-1], dtype)
    distinct = trace.elementwise(lambda key, index: key.cast(dtype) << index_bits | index, keys, positions)
    if k == 1:
        found = trace.reduce("min", distinct, [-1], keep_dims=True)
    else:
        rows = trace.reshape(distinct, (-1, keys.shape[-1]))
        found = trace.reshape(_tournament(rows, k, index_bits), (*keys.shape[:-1], k))
    return trace.elementwise(lambda key: (key & (2**index_bits - 1)).cast(np.int32), found)


def _tournament(keys: Value, k: int, index_bits: int) -> Value:
    """Each row is cut into groups. A round takes the lowest of their minima, and renews that group's."""
    (rows, extent), size = keys.shape, 1 << index_bits // 2
    highest, count = int(np.iinfo(keys.dtype.name).max), -(-extent // size)
    groups = trace.reshape(trace.pad(keys, [(0, 0), (0, -extent % size)], highest), (rows, count, size))

    def take_lowest(done: Value, minima: Value, found: Value) -> Sequence[Value]:
        lowest = trace.reduce("min", minima, [1], keep_dims=True)
        start = trace.elementwise(lambda key: (key & (2**index_bits - size)).cast(np.int32), lowest)
        group = trace.gather(groups, Layout((rows, size), (count * size, 1)), start)
        others = trace.elementwise(lambda key, last: select(key > last, key, highest), group, lowest)
        number = trace.elementwise(lambda first: first >> index_bits // 2, start)
        return (
            trace.elementwise(lambda n: n + 1, done),
            trace.scatter(minima, Layout((rows, 1), (count, 0)), number, trace.reduce("min", others, [1], True)),
            trace.scatter(found, Layout((rows, 1), (k, 0)), done, lowest),
        )

    nothing = trace.broadcast_to(keys.dtype.type(0), (rows, k))
    carried = trace.constant(0, np.int32), trace.reduce("min", groups, [2]), nothing
    return trace.loop(lambda done, *_: trace.elementwise(lambda n: n < k, done), take_lowest, carried)[2]


def _lowest_by_sorting(k: int, keys: Array) -> Sequence[Array]:
    """Sorts only the keys that do not exceed their row's kth."""
    table = keys.reshape(-1, keys.shape[-1])
    limits = np.partition(table, k - 1)[:, k - 1 : k]
    rows, columns = np.divmod(np.flatnonzero(table <= limits), table.shape[1])
    ordered = columns[np.lexsort((table[rows, columns], rows))]
    starts = np.searchsorted(rows, np.arange(len(table)))
    return [ordered[starts[:, None] + np.arange(k)]]
