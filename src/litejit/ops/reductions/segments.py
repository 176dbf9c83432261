"""Combines the rows that share a segment number."""

import math
from functools import partial

import numpy as np

from litejit import trace
from litejit.evaluate.primitives import identity_of
from litejit.graph import scalar
from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, require
from litejit.graph.primitives import Combiner
from litejit.graph.scalar import Expr, select
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import known_integer
from litejit.ops.movement.scattering import combine_rows

_TYPES = "float32, float64, int32, int64"
_NONE = 2**32


@operator("SEGMENT_SUM", types=_TYPES, runs="mixed")
def segment_sum(op: Context, x: Tensor, segment_ids: Tensor) -> Value:
    require(segment_ids.rank == 1, f"the segment numbers must be a vector, not of shape {list(segment_ids.shape)}")
    require_dtype(segment_ids, np.int32)
    before = trace.pad(segment_ids, [(1, 0)], -1)

    def offender(number: Expr, previous: Expr) -> Expr:
        follows = (number >= 0) & (scalar.equal(number, previous) | scalar.equal(number - 1, previous))
        return select(follows, _NONE, number.cast(np.int64))

    offenders = trace.elementwise(offender, segment_ids, trace.slice_axis(before, 0, 0, -1))
    message = "segment numbers must count up from 0 without gaps, which [{}] does not"
    trace.check(lambda number: scalar.equal(number, _NONE), offenders, message)
    return _by_segment("add", x, segment_ids, trace.option(trace.slice_axis(before, 0, -1, None)).item() + 1)


def _unsorted(combiner: Combiner, op: Context, x: Tensor, segment_ids: Tensor, num_segments: Tensor) -> Value:
    """Rows with a negative segment number are dropped."""
    return _by_segment(combiner, x, segment_ids, known_integer(num_segments, "the count of segments"))


operator("UNSORTED_SEGMENT_SUM", types=_TYPES, runs="mixed")(partial(_unsorted, "add"))
operator("UNSORTED_SEGMENT_PROD", types=_TYPES, runs="mixed")(partial(_unsorted, "mul"))
operator("UNSORTED_SEGMENT_MIN", types=_TYPES, runs="mixed")(partial(_unsorted, "min"))
operator("UNSORTED_SEGMENT_MAX", types=_TYPES, runs="mixed")(partial(_unsorted, "max"))


def _by_segment(combiner: Combiner, x: Value, segment_ids: Value, count: int) -> Value:
    require_dtype(x, *_TYPES.split(", "))
    require_dtype(segment_ids, np.int32)
    require(count >= 0, f"the count of segments must not be negative, as {count} is")
    fits = x.shape[: segment_ids.rank] == segment_ids.shape
    require(fits, f"segment numbers of shape {list(segment_ids.shape)} do not fit data of shape {list(x.shape)}")
    trace.check(lambda number: number < count, segment_ids, f"segment {{}} is out of range for {count} segments")
    row_shape = x.shape[segment_ids.rank :]
    # Dropped rows go to a spare segment at the end.
    numbers = trace.elementwise(lambda n: select(n < 0, count, n), trace.reshape(segment_ids, [-1]))
    rows = trace.reshape(x, (numbers.size, math.prod(row_shape)))
    start = trace.broadcast_to(identity_of(combiner, x.dtype), (count + 1, rows.shape[1]))
    totals = trace.slice_axis(combine_rows(combiner, start, numbers, rows), 0, 0, count)
    if x.dtype == np.float32 and combiner in ("min", "max"):
        totals = _finite_where_empty(totals, numbers)
    return trace.reshape(totals, (count, *row_shape))


def _finite_where_empty(extremes: Value, numbers: Value) -> Value:
    """The extreme of an empty segment is defined as the furthest finite float."""
    count, limit = extremes.shape[0], np.finfo(np.float32).max
    unmarked, marks = np.zeros(count + 1, np.bool_), np.ones(numbers.size, np.bool_)
    is_used = trace.scatter(trace.constant(unmarked), Layout(numbers.shape, (0,)), numbers, trace.constant(marks))
    column = trace.reshape(trace.slice_axis(is_used, 0, 0, count), (count, 1))
    return trace.elementwise(lambda e, used: select(used, e, scalar.clamp(e, -limit, limit)), extremes, column)
