"""Greedy non-maximum suppression, as a loop that takes the best box left and then rescores the others."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value
from litejit.graph.scalar import Expr, select
from litejit.ops.reductions.ranking import first_index
from litejit.ops.reductions.rows import row_at, with_row

REMOVED = -np.inf
"""The score of a box that is no candidate."""


class Selection(NamedTuple):
    """The int32 count of filled slots, and a vector of the slots for each other field. Unfilled slots hold 0."""

    filled: Value
    boxes: Value
    classes: Value
    scores: Value


def select_boxes(
    corners: Sequence[Value], scores: Value, rescore: Callable[[Value, Value], Value], slots: int, per_class: int
) -> Selection:
    """Fills the slots in order of score. Of equal scores the lower class comes first, then the lower box.

    `corners` are the vectors of the boxes' lowest y, lowest x, highest y and highest x. `scores` is
    [classes, boxes] and holds no NaN. After each choice `rescore(scores, overlaps)` gives the new
    scores of that class from each box's intersection over union with the chosen one.
    """
    trace.reserve([slots])
    none, no_indices = trace.constant(0, np.int32), trace.constant(np.zeros(slots, np.int32))
    empty = Selection(none, no_indices, no_indices, trace.constant(np.zeros(slots, np.float32)))
    if not (scores.size and slots):
        return empty
    slot_numbers, box_numbers = np.arange(slots, dtype=np.int32), trace.arange(scores.shape[1], np.int32)

    def goes_on(_: Value, class_bests: Value, filled: Value, *__: Value) -> Value:
        return trace.elementwise(lambda n, best: (n < slots) & (best > REMOVED), filled, _best(class_bests))

    def choose(remaining: Value, class_bests: Value, filled: Value, *lists: Value) -> list[Value]:
        score = _best(class_bests)
        class_ = trace.cast(first_index(class_bests, score), np.int32) if class_bests.size > 1 else none
        row = row_at(remaining, class_)
        box = trace.cast(first_index(row, score), np.int32)
        overlaps = trace.elementwise(_overlap, *corners, *(row_at(corner, box) for corner in corners))
        row = _replaced(rescore(row, overlaps), box_numbers, box, trace.constant(REMOVED, np.float32))
        chosen = zip(lists, (box, class_, score), strict=True)
        selection = Selection(
            trace.elementwise(lambda n: n + 1, filled), *(_replaced(old, slot_numbers, filled, x) for old, x in chosen)
        )
        best = _best(row)
        if per_class < slots:
            best = trace.elementwise(lambda s, n: select(n < per_class, s, REMOVED), best, _members(selection, class_))
        return [with_row(remaining, class_, row), with_row(class_bests, class_, best), *selection]

    return Selection(*trace.loop(goes_on, choose, [scores, _best(scores), *empty])[2:])


def is_filled(selection: Selection) -> Value:
    return trace.elementwise(
        lambda slot, n: slot < n, np.arange(selection.boxes.size, dtype=np.int32), selection.filled
    )


def _best(scores: Value) -> Value:
    return trace.reduce("max", scores, [-1])


def _members(selection: Selection, class_: Value) -> Value:
    def is_member(chosen: Expr, wanted: Expr, filled: Expr) -> Expr:
        return (scalar.equal(chosen, wanted) & filled).cast(np.int32)

    return trace.reduce("add", trace.elementwise(is_member, selection.classes, class_, is_filled(selection)), [0])


def _replaced(vector: Value, numbers: trace.Operand, index: Value, new: Value) -> Value:
    return trace.elementwise(lambda old, n, i, x: select(scalar.equal(n, i), x, old), vector, numbers, index, new)


def _overlap(*corners: Expr) -> Expr:
    """The intersection over union of two boxes. It is 0 for an empty box, or one with a NaN corner."""
    a, b = corners[:4], corners[4:]

    def shared(axis: int) -> Expr:
        # Unlike `maximum` and `minimum`, which pass NaN on, each of these choices is one instruction.
        low, high = (
            select(a[axis] > b[axis], a[axis], b[axis]),
            select(a[axis + 2] < b[axis + 2], a[axis + 2], b[axis + 2]),
        )
        return select(high - low > 0, high - low, 0)

    def area(box: Sequence[Expr]) -> Expr:
        return (box[2] - box[0]) * (box[3] - box[1])

    intersection = shared(0) * shared(1)
    ratio = intersection / (area(a) + area(b) - intersection)
    return select(ratio > 0, ratio, 0)
