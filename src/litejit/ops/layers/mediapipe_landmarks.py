"""The custom operators, in version 2, with which MediaPipe's landmark models look closer at a part of the picture.

A transform is [batch, 4, 4]. Its first two rows take (x, y, 0, 1) from the crop to the picture.
"""

from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.layers.padding import require_rank
from litejit.ops.layers.resizing import blend_floats


def _coordinates(landmarks: Value) -> tuple[Value, Value]:
    """The x and the y of [batch, landmarks, 2 or 3], each as [batch, landmarks, 1]."""
    require_dtype(landmarks, np.float32)
    fits = landmarks.rank == 3 and landmarks.shape[2] in (2, 3)
    require(fits, f"landmarks must have shape [batch, count, 2 or 3], not {list(landmarks.shape)}")
    return trace.slice_axis(landmarks, 2, 0, 1), trace.slice_axis(landmarks, 2, 1, 2)


def _transformed(transform: Value, batch: int, x: trace.Operand, y: trace.Operand) -> list[Value]:
    """The new x and y of points whose coordinates broadcast to rank 3."""
    require_dtype(transform, np.float32)
    require(transform.size == batch * 16, f"the transform must have shape {[batch, 4, 4]}, not {list(transform.shape)}")
    entries = trace.reshape(transform, (batch, 1, 16))
    rows = [[trace.slice_axis(entries, 2, i, i + 1) for i in row] for row in ((0, 1, 3), (4, 5, 7))]
    return [trace.elementwise(lambda a, b, shift, x, y: a * x + b * y + shift, *row, x, y) for row in rows]


def _require_crop_size(height: int, width: int) -> None:
    fits = all(isinstance(extent, int) and extent > 0 for extent in (height, width))
    require(fits, f"the output's size must be positive, not {[height, width]}")


@operator("Landmarks2TransformMatrix", types="float32")
def landmarks_to_transform_matrix(
    op: Context,
    landmarks: Tensor,
    *,
    subset_idxs: Sequence[int],
    left_rotation_idx: int,
    right_rotation_idx: int,
    output_height: int,
    output_width: int,
    scale_x: float,
    scale_y: float,
    target_rotation_radians: float = 0.0,
) -> Value:
    """The transform for a crop around some of the landmarks, turned so that two of them lie at the target angle."""
    _require_crop_size(output_height, output_width)
    require(len(subset_idxs), "subset_idxs is empty")

    def points(*indices: int) -> list[Value]:
        return [trace.take(coordinate, np.array(indices), 1) for coordinate in _coordinates(landmarks)]

    angle = trace.elementwise(
        lambda x0, y0, x1, y1: scalar.atan2(y1 - y0, x1 - x0) - target_rotation_radians,
        *points(left_rotation_idx),
        *points(right_rotation_idx),
    )
    cos, sin = trace.elementwise(scalar.cos, angle), trace.elementwise(scalar.sin, angle)
    subset = points(*subset_idxs)

    def extent(along: Value, scale: float, count: int) -> tuple[Value, Value]:
        """Along one of the crop's axes: the size of its pixels, and where it starts."""
        bounds = trace.reduce("min", along, [1], keep_dims=True), trace.reduce("max", along, [1], keep_dims=True)
        return (
            trace.elementwise(lambda low, high: (high - low) * (scale / count), *bounds),
            trace.elementwise(lambda low, high: (low + high - (high - low) * scale) / 2, *bounds),
        )

    width, left = extent(trace.elementwise(lambda x, y, c, s: x * c + y * s, *subset, cos, sin), scale_x, output_width)
    height, top = extent(trace.elementwise(lambda x, y, c, s: y * c - x * s, *subset, cos, sin), scale_y, output_height)
    zero = np.zeros(angle.shape, np.float32)
    # The crop's own transform, which is then rotated.
    first, second = trace.concatenate([width, zero, zero, left], 2), trace.concatenate([zero, height, zero, top], 2)
    rows = [
        trace.elementwise(lambda u, v, c, s: u * c - v * s, first, second, cos, sin),
        trace.elementwise(lambda u, v, c, s: u * s + v * c, first, second, cos, sin),
        trace.broadcast_to(np.eye(4, dtype=np.float32)[2:], (landmarks.shape[0], 2, 4)),
    ]
    return trace.concatenate(rows, 1)


@operator("TransformLandmarks", types="float32")
def transform_landmarks(op: Context, landmarks: Tensor, transform: Tensor) -> Value:
    """Moves x and y, and keeps any z."""
    x, y = _coordinates(landmarks)
    moved = _transformed(transform, landmarks.shape[0], x, y)
    return trace.concatenate([*moved, trace.slice_axis(landmarks, 2, 2, None)], 2)


@operator("TransformTensorBilinear", types="float32")
def transform_tensor_bilinear(
    op: Context, picture: Tensor, transform: Tensor, *, output_height: int, output_width: int
) -> Value:
    """Samples the picture at the centre of each pixel of the crop. Beyond the centres of its outer pixels it is 0."""
    require_rank(picture, 4, "input")
    require_dtype(picture, np.float32)
    _require_crop_size(output_height, output_width)
    batch, height, width, channels = picture.shape
    require(height and width, f"a picture of shape {list(picture.shape)} has no pixels")
    across, down = (trace.arange(count, np.float32) + 0.5 for count in (output_width, output_height))
    centres = _transformed(transform, batch, across, down[:, np.newaxis])
    x, y = (trace.expand_dims(trace.elementwise(lambda centre: centre - 0.5, axis), 3) for axis in centres)
    layout = Layout((batch, output_height, output_width, channels), (height * width * channels, 0, 0, 1))

    def corner(right: int, below: int) -> Value:
        def index(position: Expr, step: int, count: int) -> Expr:
            return scalar.minimum(scalar.clamp(position.cast(np.int32), 0, count - 1) + step, count - 1)

        offsets = trace.elementwise(
            lambda x, y: (index(y, below, height) * width + index(x, right, width)) * channels, x, y
        )
        return trace.gather(picture, layout, offsets)

    def sample(x: Expr, y: Expr, *corners: Expr) -> Expr:
        upper, lower = (blend_floats(a, b, x - scalar.floor(x)) for a, b in (corners[:2], corners[2:]))
        outside = (x < 0) | (x > width - 1) | (y < 0) | (y > height - 1)
        return scalar.select(outside, 0, blend_floats(upper, lower, y - scalar.floor(y)))

    return trace.elementwise(sample, x, y, corner(0, 0), corner(1, 0), corner(0, 1), corner(1, 1))
