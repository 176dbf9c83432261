"""Non-maximum suppression of one class of boxes."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, select
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.detection.selection import REMOVED, select_boxes
from litejit.ops.movement.arguments import known_integer, single


@operator("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", types="float32", runs="mixed")
def non_max_suppression(
    op: Context,
    boxes: Tensor,
    scores: Tensor,
    max_output_size: Tensor,
    iou_threshold: Tensor,
    score_threshold: Tensor,
    sigma: Tensor | None = None,
) -> Sequence[Value]:
    """A positive sigma also lowers each score by a Gaussian of its box's overlap with each chosen box."""
    deviation = trace.constant(0, np.float32) if sigma is None else sigma
    for x in (boxes, scores, iou_threshold, score_threshold, deviation):
        require_dtype(x, np.float32)
    fits = scores.rank == 1 and boxes.shape == (scores.size, 4)
    require(fits, f"boxes of shape {list(boxes.shape)} do not fit scores of shape {list(scores.shape)}")
    slots = known_integer(max_output_size, "the output size")
    require(slots >= 0, f"the output size must not be negative, as {slots} is")
    limit, floor, deviation = (single(x, "a threshold or sigma") for x in (iou_threshold, score_threshold, deviation))
    trace.check(lambda s: s >= 0, deviation, "sigma must not be negative, as {} is")
    decay = trace.elementwise(lambda s: select(s > 0, -0.5 / s, 0), deviation)
    is_soft = decay.constant is None or decay.constant != 0

    def rescored(score: Expr, overlap: Expr, limit: Expr, floor: Expr, decay: Expr) -> Expr:
        lowered = _candidate(score * scalar.exp(decay * overlap * overlap), floor) if is_soft else score
        return select(overlap >= limit, REMOVED, lowered)

    def rescore(row: Value, overlaps: Value) -> Value:
        return trace.elementwise(rescored, row, overlaps, limit, floor, decay)

    candidates = trace.expand_dims(trace.elementwise(_candidate, scores, floor), 0)
    chosen = select_boxes(_ordered_corners(boxes), candidates, rescore, slots, slots)
    return (chosen.boxes, chosen.filled) if sigma is None else (chosen.boxes, chosen.scores, chosen.filled)


def _candidate(score: Expr, floor: Expr) -> Expr:
    return select(score > floor, score, REMOVED)


def _ordered_corners(boxes: Value) -> list[Value]:
    """A box may be given by any two opposite corners."""
    columns = [trace.reshape(trace.slice_axis(boxes, 1, n, n + 1), boxes.shape[:1]) for n in range(4)]
    extremes = scalar.minimum, scalar.maximum
    return [trace.elementwise(extreme, columns[axis], columns[axis + 2]) for extreme in extremes for axis in (0, 1)]
