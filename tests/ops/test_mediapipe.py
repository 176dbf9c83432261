"""LiteRT's kernels lack these operators, so the oracles are builtins, formulas and a second model."""

import struct

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter as LiteRT
from PIL import Image
from support import (
    SHARED,
    Const,
    Output,
    assert_same,
    needs_shared,
    one_operator,
    random_array,
    run_litejit,
    run_litert,
)
from support.layers import layer_operands, zeros

import litejit

PADDINGS = {"SAME": 1, "VALID": 2}


def pool_options(window, steps, padding="SAME", activation=0):
    return struct.pack("<8i", PADDINGS[padding], *steps[::-1], *window[::-1], activation, -1, -1)


def argmax_pool(x, *options):
    return run_litejit(
        one_operator("MaxPoolingWithArgmax2D", [x], [np.float32] * 2, custom_options=pool_options(*options))
    )


def unpool(x, places, window, steps=None):
    options = pool_options(window, steps or window)
    return run_litejit(one_operator("MaxUnpooling2D", [x, places], np.float32, custom_options=options))[0]


@pytest.mark.parametrize(
    ("padding", "declared", "result"),
    [("SAME", True, (6, 12)), ("SAME", False, (5, 10)), ("VALID", False, (7, 11))],
)
def test_transposed_convolution_is_the_builtin(rng, padding, declared, result):
    x, weights, bias, _ = layer_operands(rng, "float32", (1, 3, 4, 2), (5, 3, 2, 2))
    shape, options = [1, *result, 5], struct.pack("<3i", PADDINGS[padding], 3, 2)
    output = Output(np.float32, shape=shape if declared else ())
    custom = one_operator("Convolution2DTransposeBias", [x, weights, bias], output, custom_options=options)
    inputs = [Const(shape), weights, x, bias]
    builtin = one_operator("TRANSPOSE_CONV", inputs, np.float32, padding=padding, stride_h=2, stride_w=3)
    assert_same(run_litejit(custom)[0], run_litert(builtin)[0])


def test_argmax_pool_finds_the_first_maximum(rng):
    x = rng.integers(-4, 2, (2, 5, 7, 3)).astype(np.float32)
    padded = np.pad(x, [(0, 0), (0, 1), (1, 1), (0, 0)], constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 3), (1, 2))[:, ::2].reshape(2, 3, 7, 3, 6)
    largest, places = argmax_pool(x, (2, 3), (2, 1), "SAME", 1)
    assert_same(largest, np.maximum(windows.max(-1), 0))
    assert_same(places, np.float32(windows.argmax(-1) + 0.1))


def test_unpooling_puts_each_maximum_back(rng):
    x = random_array(rng, (2, 4, 6, 3))
    x[0, 1, 1, :2] = np.nan, np.inf
    cells = x.reshape(2, 2, 2, 2, 3, 3)
    expected = np.where((cells == cells.max((2, 4), keepdims=True)) | np.isnan(cells), cells, 0).reshape(x.shape)
    assert_same(unpool(*argmax_pool(x, (2, 3), (2, 3)), (2, 3)), expected)


def test_pooling_and_unpooling_nothing():
    assert unpool(*argmax_pool(zeros(0, 4, 4, 1), (2, 2), (2, 2)), (2, 2)).shape == (0, 4, 4, 1)


def test_segmentation_errors():
    x = zeros(1, 1, 1, 1)
    with pytest.raises(RuntimeError, match=r"MaxUnpooling2D.*index 4"):
        unpool(x, x + 4, (2, 2))
    with pytest.raises(RuntimeError, match=r"strides \[1, 1\]"):
        unpool(x, x, (2, 2), (1, 1))
    with pytest.raises(RuntimeError, match="options have 4 bytes"):
        run_litejit(one_operator("Convolution2DTransposeBias", [x, x, zeros(1)], np.float32, custom_options=bytes(4)))


def transform(angle=0.0, scale=(1, 1), shift=(0, 0)):
    matrix = np.eye(4)
    matrix[:2, :2] = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * scale
    matrix[:2, 3] = shift
    return np.float32([matrix])


def crop_transform(landmarks, **changes):
    options = {"subset_idxs": [0, 1, 2], "left_rotation_idx": 0, "right_rotation_idx": 1}
    options |= {"output_height": 4, "output_width": 8, "scale_x": 2.0, "scale_y": 1.5, "target_rotation_radians": 0.0}
    return run_litejit(one_operator("Landmarks2TransformMatrix", [landmarks], np.float32, **options | changes))[0]


@pytest.mark.parametrize(("slope", "right"), [(0.0, (6, 1)), (np.pi / 4, (4, 3))])
def test_transform_of_a_known_crop_is_recovered(slope, right):
    expected = transform(2.5, (3, 3), (20, 30))
    # With their margins, the first four fill the crop of 8 by 4. The last is not among them.
    crop = np.float32([[2, 1], right, [6, 3], [3, 2], [50, 50]])
    landmarks = np.float32([np.c_[crop, np.zeros(5), np.ones(5)] @ expected[0].T])[..., :3]
    assert_same(
        crop_transform(landmarks, subset_idxs=[0, 1, 2, 3], scale_y=2.0, target_rotation_radians=slope), expected
    )


@pytest.mark.parametrize("shape", [(1, 5, 2), (1, 5, 3), (1, 0, 2)])
def test_transform_landmarks(rng, shape):
    landmarks, matrix = random_array(rng, shape), transform(0.7, (2, 3), (5, -4))
    landmarks[:, :1, 0] = np.nan
    expected = landmarks.copy()
    expected[..., :2] = landmarks[..., :2] @ matrix[0, :2, :2].T + matrix[0, :2, 3]
    assert_same(run_litejit(one_operator("TransformLandmarks", [landmarks, matrix], np.float32))[0], expected)


def sampled(picture, matrix):
    model = one_operator("TransformTensorBilinear", [picture, matrix], np.float32, output_height=6, output_width=7)
    return run_litejit(model)[0]


def test_sampling_is_exact_on_a_bilinear_function():
    def function(x, y):
        return np.float32([np.stack([1 + x + 2 * y, x * y], -1)])

    matrix = transform(0.4, (1.3, 0.9), (1, -0.5))
    rows, columns = np.indices((6, 7)) + 0.5
    x, y = (a * columns + b * rows + shift - 0.5 for a, b, _, shift in matrix[0, :2])
    inside = (x >= 0) & (x <= 7) & (y >= 0) & (y <= 4)
    assert 10 < inside.sum() < 35
    assert_same(sampled(function(*np.indices((5, 8))[::-1]), matrix), function(x, y) * inside[..., np.newaxis])


@pytest.mark.parametrize(("shift", "result"), [(1e30, 0), (-np.inf, 0), (np.nan, np.nan)])
def test_sampling_at_wild_positions(shift, result):
    assert_same(sampled(zeros(1, 9, 9, 1) + 1, transform(shift=(shift, 0))), zeros(1, 6, 7, 1) + result)


def test_landmark_errors():
    with pytest.raises(RuntimeError, match=r"Landmarks2TransformMatrix.*index 3"):
        crop_transform(zeros(1, 3, 3), subset_idxs=[0, 3])
    with pytest.raises(RuntimeError, match=r"positive, not \[4, 0\]"):
        crop_transform(zeros(1, 3, 3), output_width=0)
    with pytest.raises(RuntimeError, match=r"not \[1, 3, 3\]"):
        sampled(zeros(1, 2, 2, 1), zeros(1, 3, 3))


def outputs_by_name(runtime, path, picture):
    interpreter = runtime(model_path=str(SHARED / path))
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], picture)
    interpreter.invoke()
    return {output["name"]: interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()}


@needs_shared
def test_attention_model_finds_the_landmarks_of_the_plain_model():
    face = Image.open(SHARED / "inputs/face.jpg").convert("RGB").crop((208, 10, 400, 202))
    picture = np.float32([np.asarray(face) / 255])
    plain = outputs_by_name(LiteRT, "models/mediapipe_face_landmark.tflite", picture)
    mesh = max(plain.values(), key=np.size).reshape(468, 3)[:, :2]
    path = "beyond/mediapipe_face_landmark_with_attention.tflite"
    found = outputs_by_name(litejit.Interpreter, path, picture)
    # Each refined part starts with its lower outline. These are the same points in the mesh.
    outlines = {
        "output_lips": [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291],
        "output_left_eye": [33, 7, 163, 144, 145, 153, 154, 155, 133],
        "output_right_eye": [263, 249, 390, 373, 374, 380, 381, 382, 362],
    }
    assert np.linalg.norm(found["output_mesh_identity"].reshape(468, 3)[:, :2] - mesh, axis=1).mean() < 3
    for name, indices in outlines.items():
        assert np.linalg.norm(found[name].reshape(-1, 2)[: len(indices)] - mesh[indices], axis=1).max() < 4, name
    for name, corners in ("output_left_iris", [33, 133]), ("output_right_iris", [263, 362]):
        assert np.linalg.norm(found[name].ravel()[:2] - mesh[corners].mean(0)) < 5, name
