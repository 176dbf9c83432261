"""Running sums along an axis."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value
from litejit.graph.scalar import Array
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import known_integer, require_integers, single

_MOST_COMPILED_ADDITIONS = 2**16
"""Doubling makes log2(length) additions for each element. Beyond this many, NumPy's one repays the call."""


@operator("CUMSUM", types="float32, float64, int32, int64", runs="mixed")
def cumsum(op: Context, x: Tensor, axis: Tensor, *, exclusive: bool = False, reverse: bool = False) -> Value:
    require_dtype(x, np.float32, np.float64, np.int32, np.int64)
    require_integers(axis, "the axis")
    if axis.constant is not None:
        along = trace.axis_of(known_integer(axis, "the axis"), x.rank)
        if x.size * x.shape[along].bit_length() <= _MOST_COMPILED_ADDITIONS:
            return _by_doubling(x, along, exclusive, reverse)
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
