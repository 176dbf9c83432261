"""Running sums along an axis."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value
from litejit.graph.scalar import Array
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import known_integer, require_integers, single
from litejit.ops.reductions.rows import row_at, with_row

_MOST_COMPILED_ADDITIONS = 2**16
"""Doubling makes log2(length) additions for each element. Beyond this many, NumPy's one repays the call."""
_LEAST_COMPILED_WIDTH = 16
"""A round of the compiled loop costs more than NumPy takes for fewer sums side by side."""


@operator("CUMSUM", types="float32, float64, int32, int64", runs="mixed")
def cumsum(op: Context, x: Tensor, axis: Tensor, *, exclusive: bool = False, reverse: bool = False) -> Value:
    require_dtype(x, np.float32, np.float64, np.int32, np.int64)
    require_integers(axis, "the axis")
    if axis.constant is not None:
        along = trace.axis_of(known_integer(axis, "the axis"), x.rank)
        if x.size * x.shape[along].bit_length() <= _MOST_COMPILED_ADDITIONS:
            return _by_doubling(x, along, exclusive, reverse)
        if x.constant is None and x.size >= x.shape[along] * _LEAST_COMPILED_WIDTH:
            return _by_rows(x, along, exclusive, reverse)
    return trace.host(partial(_in_order, exclusive, reverse), [x, single(axis, "the axis")], [x.type])[0]


def _by_doubling(x: Value, axis: int, exclusive: bool, reverse: bool) -> Value:
    extent = x.shape[axis]

    def moved(terms: Value, distance: int) -> Value:
        first, last = slice(0, extent - distance), slice(distance, extent)
        source, place = ([slice(None)] * axis + [part] for part in ((last, first) if reverse else (first, last)))
        return trace.assemble(x.shape, [(trace.sliced(terms, source), place)], 0)

    sums = moved(x, 1) if exclusive and extent else x
    for power in range(max(extent - 1, 0).bit_length()):
        sums = trace.elementwise(lambda a, b: a + b, sums, moved(sums, 2**power))
    return sums


def _by_rows(x: Value, axis: int, exclusive: bool, reverse: bool) -> Value:
    order, extent = [axis, *range(axis), *range(axis + 1, x.rank)], x.shape[axis]
    terms, zero = trace.transpose(x, order), x.dtype.type(0)
    rows = trace.reshape(terms, (extent, -1))

    def advance(done: Value, total: Value, sums: Value) -> list[Value]:
        index = trace.elementwise(lambda i: extent - 1 - i if reverse else i, done)
        following = trace.elementwise(lambda a, b: a + b, total, row_at(rows, index))
        sums = with_row(sums, index, total if exclusive else following)
        return [trace.elementwise(lambda i: i + 1, done), following, sums]

    start = [trace.constant(0, np.int32), *(trace.broadcast_to(zero, shape) for shape in (rows.shape[1:], rows.shape))]
    sums = trace.loop(lambda done, *_: trace.elementwise(lambda i: i < extent, done), advance, start)[2]
    return trace.transpose(trace.reshape(sums, terms.shape), np.argsort(order).tolist())


def _in_order(exclusive: bool, reverse: bool, x: Array, axis: Array) -> Sequence[Array]:
    along, result = trace.axis_of(int(axis), x.ndim), np.empty(x.shape, x.dtype)
    terms, sums = (np.moveaxis(array, along, 0)[:: -1 if reverse else 1] for array in (x, result))
    if exclusive:
        sums[:1] = 0
        terms, sums = terms[:-1], sums[1:]
    with np.errstate(all="ignore"):
        if result.strides[along] < 1024:
            np.cumsum(terms, 0, x.dtype, sums)
        else:  # NumPy would walk down each column, touching a cache line for each element.
            sums[:1] = terms[:1]
            for previous, term, total in zip(sums, terms[1:], sums[1:], strict=False):
                np.add(previous, term, total)
    return [result]
