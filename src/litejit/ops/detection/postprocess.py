"""Turns a single-shot detector's raw outputs into its best boxes, their classes and their scores."""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr, select
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.quantization import centered
from litejit.ops.detection.selection import REMOVED, is_filled, select_boxes
from litejit.ops.reductions.ranking import largest


@operator("TFLite_Detection_PostProcess", types="float32, uint8, int8")
def detection_postprocess(
    op: Context,
    encodings: Tensor,
    predictions: Tensor,
    anchors: Tensor,
    *,
    num_classes: int,
    max_detections: int,
    max_classes_per_detection: int,
    nms_iou_threshold: float,
    y_scale: float,
    x_scale: float,
    h_scale: float,
    w_scale: float,
    nms_score_threshold: float = 0.0,
    detections_per_class: int = 100,
    use_regular_nms: bool = False,
) -> Sequence[Value]:
    """Regular suppression works on each class apart. The other kind works once, on each anchor's best score."""
    class_count, slots, depth = int(num_classes), int(max_detections), int(max_classes_per_detection)
    per_class = int(detections_per_class) if use_regular_nms else slots
    _require_inputs(encodings, predictions, anchors, class_count)
    counts = [class_count, slots, depth, per_class]
    require(min(counts) > 0, f"the counts of classes and detections must be positive, not {counts}")
    require(0 < nms_iou_threshold <= 1, f"the overlap threshold must lie in (0, 1], as {nms_iou_threshold} does not")
    if not anchors.size:
        shapes = (1, slots * depth, 4), (1, slots * depth), (1, slots * depth), (1,)
        return [trace.broadcast_to(np.float32(0), shape) for shape in shapes]

    def candidates(stored: Value) -> Value:
        real = _real(stored, predictions)
        return trace.elementwise(lambda score: select(score >= nms_score_threshold, score, REMOVED), real)

    def rescore(row: Value, overlaps: Value) -> Value:
        return trace.elementwise(lambda s, overlap: select(overlap > nms_iou_threshold, REMOVED, s), row, overlaps)

    corners = _decode(encodings, anchors, (y_scale, x_scale, h_scale, w_scale))
    table = trace.slice_axis(trace.reshape(predictions, predictions.shape[1:]), 1, -class_count, None)
    if use_regular_nms:
        chosen = select_boxes(corners, candidates(trace.transpose(table, [1, 0])), rescore, slots, per_class)
        scores, classes = trace.expand_dims(chosen.scores, 1), trace.expand_dims(chosen.classes, 1)
    else:
        is_float = table.dtype == np.float32
        bests = trace.reduce("max", candidates(table) if is_float else table, [1])
        chosen = select_boxes(
            corners, trace.expand_dims(bests if is_float else candidates(bests), 0), rescore, slots, slots
        )
        rows = trace.slice_axis(trace.take(predictions, chosen.boxes, 1), 2, -class_count, None)
        stored, classes = largest(trace.reshape(rows, (slots, class_count)), min(depth, class_count))
        scores = _real(stored, predictions)

    def listed(x: Value) -> Value:
        """From [slots, classes of a detection, width] to [1, slots * depth, width], with 0 where there is none."""
        mask = trace.broadcast_to(trace.reshape(is_filled(chosen), (slots, 1, 1)), (*scores.shape, 1))
        kept = trace.elementwise(lambda filled, element: select(filled, element.cast(np.float32), 0), mask, x)
        spare = (slots * (depth - 1), 0) if use_regular_nms else (0, depth - kept.shape[1])
        return trace.reshape(trace.pad(kept, [(0, spare[0]), (0, spare[1]), (0, 0)]), (1, slots * depth, -1))

    indices = trace.reshape(chosen.boxes, (slots, 1, 1))
    boxes = listed(trace.concatenate([trace.take(corner, indices, 0) for corner in corners], 2))
    labels = [trace.reshape(listed(trace.expand_dims(x, 2)), (1, -1)) for x in (classes, scores)]
    return boxes, *labels, trace.reshape(trace.cast(chosen.filled, np.float32), [1])


def _require_inputs(encodings: Tensor, predictions: Tensor, anchors: Tensor, class_count: int) -> None:
    """Encodings may go on with key points, and predictions may start with a background class."""
    for x in (encodings, predictions, anchors):
        require_dtype(x, np.float32, np.uint8, np.int8)
    require(anchors.shape[1:] == (4,), f"the anchors must have shape [n, 4], not {list(anchors.shape)}")
    count = anchors.shape[0]
    fits = encodings.rank == 3 and encodings.shape[:2] == (1, count) and encodings.shape[2] >= 4
    require(fits, f"encodings of shape {list(encodings.shape)} do not fit {count} anchors")
    fits = predictions.shape in ((1, count, class_count), (1, count, class_count + 1))
    require(fits, f"predictions of shape {list(predictions.shape)} do not fit {count} anchors of {class_count} classes")


def _real(stored: Value, x: Tensor) -> Value:
    """The numbers that some of the elements of x stand for."""
    return trace.elementwise(
        lambda e: e if x.dtype == np.float32 else centered(e, x).cast(np.float32) * x.scale, stored
    )


def _decode(encodings: Tensor, anchors: Tensor, scales: Sequence[float]) -> list[Value]:
    """The corners of the boxes. An encoding moves its anchor's centre and scales its size: both are y, x, h, w."""

    def column(x: Tensor, index: int) -> Value:
        return _real(trace.reshape(trace.slice_axis(x, -1, index, index + 1), anchors.shape[:1]), x)

    def ends(axis: int) -> tuple[Value, Value]:
        def centre(move: Expr, position: Expr, size: Expr) -> Expr:
            return move * (1 / scales[axis]) * size + position

        def half(growth: Expr, size: Expr) -> Expr:
            return scalar.exp(growth * (1 / scales[axis + 2])) * size * 0.5

        sizes = column(anchors, axis + 2)
        trace.check(lambda size: ~(size < 0), sizes, "an anchor has the negative size {}")
        centres = trace.elementwise(centre, column(encodings, axis), column(anchors, axis), sizes)
        halves = trace.elementwise(half, column(encodings, axis + 2), sizes)
        return trace.elementwise(lambda c, h: c - h, centres, halves), trace.elementwise(
            lambda c, h: c + h, centres, halves
        )

    require(all(scales), f"the scales {list(scales)} must not be 0")
    (top, bottom), (left, right) = ends(0), ends(1)
    return [top, left, bottom, right]
