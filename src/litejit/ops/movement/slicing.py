"""Operators that read or replace a block. A block of fixed size keeps its static shape wherever it starts."""

from typing import NamedTuple

import numpy as np

from litejit import trace
from litejit.format.limits import MAX_WORKING_RANK, check_count
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, maximum, select
from litejit.ops.core import Context, Tensor, operator
from litejit.ops.movement.arguments import known_integers, require_integers


class _Run(NamedTuple):
    """The indices that are taken along one axis: every `step`th of the `span` from `low`, backward if negative."""

    low: Value | int
    span: int
    step: int = 1


@operator("SLICE", runs="mixed")
def slice_(op: Context, x: Tensor, begin: Tensor, size: Tensor) -> Value:
    runs = []
    starts, sizes = _entries(begin, "begin", x.rank), known_integers(size, "size", x.rank)
    for start, length, extent in zip(starts, sizes, x.shape, strict=True):
        span = max(extent - _known(start), 0) if length == -1 else length
        runs.append(_Run(_checked(start, span, extent), span))
    return _read(x, runs)


@operator("STRIDED_SLICE", runs="mixed")
def strided_slice(
    op: Context,
    x: Tensor,
    begin: Tensor,
    end: Tensor,
    strides: Tensor,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    offset: bool = False,
) -> Value:
    count = begin.size
    starts, stops = _entries(begin, "begin", count), _entries(end, "end", count)
    steps = known_integers(strides, "the strides")
    require(len(steps) >= count, f"the strides must have {count} entries, not {len(steps)}")
    unnamed = x.rank - sum(not (ellipsis_mask | new_axis_mask) >> entry & 1 for entry in range(count))
    require(unnamed >= 0, f"{x.rank - unnamed} axes cannot be sliced at rank {x.rank}")
    runs: list[_Run] = []
    shape: list[int] = []
    for entry, (start, stop, step) in enumerate(zip(starts, stops, steps, strict=False)):
        bit, rest = 1 << entry, x.shape[len(runs) :]
        if ellipsis_mask & bit:
            runs += [_Run(0, extent) for extent in rest[:unnamed]]
            shape += rest[:unnamed]
            unnamed = 0
        elif new_axis_mask & bit:
            shape.append(1)
        else:
            require(step != 0, "a stride must not be 0")
            first = (0 if step > 0 else -1) if begin_mask & bit else start
            if shrink_axis_mask & bit:
                runs.append(_counted(first, 1, 1, rest[0]))
                continue
            if offset:
                runs.append(_counted(first, len(range(0, _known(stop), step)), step, rest[0]))
            else:
                runs.append(_ranged(slice(_known(first), None if end_mask & bit else _known(stop), step), rest[0]))
            shape.append(len(range(0, runs[-1].span, abs(step))))
    rest = x.shape[len(runs) :]
    return trace.reshape(_read(x, runs + [_Run(0, extent) for extent in rest]), [*shape, *rest])


@operator("DYNAMIC_UPDATE_SLICE")
def dynamic_update_slice(op: Context, x: Tensor, update: Tensor, starts: Tensor) -> Value:
    return trace.dynamic_update(x, _entries(starts, "the start indices", x.rank), update)


def _entries(vector: Value, what: str, count: int) -> list[Value | int]:
    require_integers(vector, what)
    require(vector.shape == (count,), f"{what} must have shape {[count]}, not {list(vector.shape)}")
    if vector.constant is not None:
        return list(vector.constant.tolist())
    check_count("entries in a slice", count, MAX_WORKING_RANK)
    return [trace.cast(trace.slice_axis(vector, 0, entry, entry + 1), np.int64) for entry in range(count)]


def _known(entry: Value | int) -> int:
    return entry if isinstance(entry, int) else int(trace.option(entry).item())


def _checked(low: Value | int, span: int, extent: int) -> Value | int:
    require(0 <= span <= extent, f"a slice of length {span} does not fit an axis of length {extent}")
    message = f"a slice of length {span} at index {{}} does not fit an axis of length {extent}"
    if isinstance(low, int):
        require(0 <= low <= extent - span, message.format(low))
    else:
        trace.check(lambda index: (index >= 0) & (index <= extent - span), low, message)
    return low


def _ranged(part: slice, extent: int) -> _Run:
    indices = range(extent)[part]
    return _Run(min(indices[0], indices[-1]), abs(indices[-1] - indices[0]) + 1, part.step) if indices else _Run(0, 0)


def _counted(first: Value | int, count: int, step: int, extent: int) -> _Run:
    """`count` indices from the first, which counts from the end if it is negative."""
    if count == 0:
        return _Run(0, 0)
    span = (count - 1) * abs(step) + 1
    below = span - 1 if step < 0 else 0

    def lowest(index: Expr) -> Expr:
        return select(index < 0, maximum(index + extent, 0), index) - below

    low = trace.elementwise(lowest, np.int64(first) if isinstance(first, int) else first)
    return _Run(_checked(low if low.constant is None else _known(low), span, extent), span, step)


def _read(x: Value, runs: list[_Run]) -> Value:
    fixed = [slice(low, low + span) for low, span, _ in runs if isinstance(low, int)]
    if len(fixed) == len(runs):
        block = trace.sliced(x, fixed)
    else:
        block = trace.dynamic_slice(x, [run.low for run in runs], [run.span for run in runs])
    return trace.sliced(block, [slice(None, None, run.step) for run in runs])
