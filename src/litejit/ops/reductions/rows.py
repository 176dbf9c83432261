"""Rows at positions that are data, and loops over rows."""

from collections.abc import Callable

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value


def row_at(x: Value, index: Value) -> Value:
    """x[index], for a scalar index that is clamped."""
    return trace.reshape(trace.dynamic_slice(x, [index] + [0] * (x.rank - 1), (1, *x.shape[1:])), x.shape[1:])


def with_row(x: Value, index: Value, row: Value) -> Value:
    """x with `row` where `row_at` would read."""
    block = trace.expand_dims(row, 0)
    return block if x.shape[0] == 1 else trace.dynamic_update(x, [index] + [0] * row.rank, block)


def fold_rows(step: Callable[..., Value], start: Value, *arrays: Value) -> Value:
    """`for rows in zip(*arrays): start = step(start, *rows)`."""
    count = arrays[0].shape[0]
    if not count or not start.size:
        return start

    def advance(index: Value, state: Value) -> list[Value]:
        return [trace.elementwise(lambda i: i + 1, index), step(state, *(row_at(x, index) for x in arrays))]

    carried = [trace.constant(0, np.int32), start]
    return trace.loop(lambda index, _: trace.elementwise(lambda i: i < count, index), advance, carried)[1]
