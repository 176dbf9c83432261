"""Non-maximum suppression and detection post-processing."""

import numpy as np
import pytest
from support import (
    Const,
    Input,
    assert_matches_litert,
    assert_same,
    one_operator,
    random_array,
    run_litejit,
    run_litert,
)

OPTIONS = {
    "num_classes": 3,
    "max_detections": 12,
    "max_classes_per_detection": 1,
    "nms_iou_threshold": 0.3,
    "nms_score_threshold": 0.2,
    "y_scale": 10.0,
    "x_scale": 8.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


def suppression(boxes, scores, *numbers, kind=Const):
    """The numbers are the output size, the thresholds of overlap and score, and for version 5 sigma."""
    inputs = [np.float32(boxes), np.float32(scores), *map(kind, numbers)]
    if len(numbers) == 3:
        return one_operator("NON_MAX_SUPPRESSION_V4", inputs, [np.int32, np.int32])
    return one_operator("NON_MAX_SUPPRESSION_V5", inputs, [np.int32, np.float32, np.int32])


@pytest.mark.parametrize(
    "numbers",
    [
        (10, 0.3, 0.1),
        (70, 0.1, 0.5),
        (0, 0.5, 0.0),
        (5, 0.0, 0.0),
        (5, 0.5, 2.0),
        (20, 0.4, 0.1, 0.0),
        (50, 1.0, 0.3, 0.2),
    ],
)
@pytest.mark.parametrize("kind", [Const, Input])
def test_suppression(rng, numbers, kind):
    assert_matches_litert(suppression(rng.random((60, 4)), rng.random(60), *numbers, kind=kind))


def test_suppression_of_no_boxes():
    assert_matches_litert(suppression(np.empty((0, 4)), [], 3, 0.5, 0.0))


def test_ties_nan_and_empty_boxes():
    boxes = [[0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 1, 1], [5, 5, 5, 5], [np.nan, 0, 1, 1]]
    indices, count = run_litejit(suppression(boxes, [np.nan, 0.5, 0.5, np.inf, 0.1], 5, 0.5, 0.0))
    assert (indices.tolist(), count) == ([3, 1, 4, 0, 0], 3)


def detector_inputs(rng, count=150, width=4, columns=4):
    anchors = np.hstack([rng.random((count, 2)), rng.uniform(0.2, 0.6, (count, 2))])
    return [random_array(rng, (1, count, width)), random_array(rng, (1, count, columns), low=0), np.float32(anchors)]


def detector(inputs, **changes):
    return one_operator("TFLite_Detection_PostProcess", inputs, [np.float32] * 4, **OPTIONS | changes)


def assert_detects_as_litert(model, used=None):
    """LiteRT leaves old values in the slots that it does not use."""
    *actual, count = run_litejit(model)
    *expected, expected_count = run_litert(model)
    assert_same(count, expected_count)
    slots = np.arange(actual[1].size)
    is_used = slots < count[0] if used is None else used(slots, count[0])
    for ours, theirs in zip(actual, expected, strict=True):
        theirs[0, ~is_used] = 0
        assert_same(ours, theirs)


@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize(
    ("sizes", "changes"),
    [
        ({}, {}),
        ({"width": 10, "columns": 3}, {"detections_per_class": 2}),
        ({}, {"nms_score_threshold": 0.99}),
        ({}, {"nms_score_threshold": 2.0}),
        ({"count": 5, "columns": 1}, {"num_classes": 1, "nms_iou_threshold": 1.0}),
        ({"count": 0}, {}),
    ],
)
def test_float_detection(rng, regular, sizes, changes):
    assert_detects_as_litert(detector(detector_inputs(rng, **sizes), use_regular_nms=regular, **changes))


@pytest.mark.parametrize("regular", [False, True])
def test_quantized_detection_with_many_ties(rng, regular):
    encodings = Input(random_array(rng, (1, 300, 4), np.uint8), 0.01, 120)
    predictions = Input(random_array(rng, (1, 300, 4), np.uint8, 0, 20), 1 / 32, 2)
    anchors = Const(random_array(rng, (300, 4), np.uint8, 50), 0.004)
    assert_detects_as_litert(detector([encodings, predictions, anchors], use_regular_nms=regular, max_detections=40))


@pytest.mark.parametrize(("depth", "regular"), [(2, False), (5, False), (2, True)])
def test_several_classes_for_each_detection(rng, depth, regular):
    model = detector(detector_inputs(rng), max_classes_per_detection=depth, use_regular_nms=regular)
    assert_detects_as_litert(model, None if regular else lambda slot, n: (slot // depth < n) & (slot % depth < 3))


def test_nan_scores_are_passed_over(rng):
    encodings, predictions, anchors = detector_inputs(rng)
    missing = rng.random(predictions.shape) < 0.4
    with_nan, with_zero = (
        [encodings, np.where(missing, np.float32(value), predictions), anchors] for value in (np.nan, 0)
    )
    model = detector(with_nan)
    for actual, expected in zip(run_litejit(model), run_litert(model, with_zero), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_classes": 9}, "9 classes"),
        ({"max_classes_per_detection": 0}, "positive"),
        ({"nms_iou_threshold": 1.5}, "1.5"),
        ({"h_scale": 0.0}, "must not be 0"),
    ],
)
def test_bad_options(rng, changes, message):
    with pytest.raises(RuntimeError, match=message):
        run_litejit(detector(detector_inputs(rng), **changes))


def test_bad_anchors(rng):
    encodings, predictions, anchors = detector_inputs(rng)
    with pytest.raises(RuntimeError, match="do not fit 149 anchors"):
        run_litejit(detector([encodings, predictions, anchors[1:]]))
    anchors[7, 3] = -2
    with pytest.raises(RuntimeError, match="negative size -2"):
        run_litejit(detector([encodings, predictions, anchors]))


@pytest.mark.parametrize(
    ("scores", "numbers", "message"),
    [([1, 2], (1, 0.5, 0.0), "do not fit"), ([1], (-1, 0.5, 0.0), "-1"), ([1], (1, 0.5, 0.0, -2.0), "sigma.*-2")],
)
def test_bad_suppression(scores, numbers, message):
    with pytest.raises(RuntimeError, match=message):
        run_litejit(suppression([[0, 0, 1, 1]], scores, *numbers))
