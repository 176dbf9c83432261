"""Flex operators that cut pieces out of images."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array
from litejit.ops.arithmetic.elements import NUMBERS, require_kind
from litejit.ops.core import Context, Tensor, require_dtype
from litejit.ops.flex.attributes import flex_operator
from litejit.ops.layers.padding import require_rank, window_margins
from litejit.ops.movement.arguments import known_integers


@flex_operator("ExtractImagePatches", types="any but string")
def extract_image_patches(
    op: Context, x: Tensor, *, ksizes: Sequence[int], strides: Sequence[int], rates: Sequence[int], padding: str
) -> Value:
    require_kind(NUMBERS + "bc", x)
    require_rank(x, 4, "input")
    for name, values in ("ksizes", ksizes), ("strides", strides), ("rates", rates):
        require(
            len(values) == 4 and values[0] == values[3] == 1, f"{name} {list(values)} must be [1, rows, columns, 1]"
        )
    window = ksizes[1:3], strides[1:3], rates[1:3]
    patches = trace.windows(trace.pad(x, window_margins(padding, x.shape, *window)), *window)
    return trace.reshape(patches, (*patches.shape[:3], math.prod(patches.shape[3:])))


@flex_operator("CropAndResize", types="floats, integers", runs="python")
def crop_and_resize(
    op: Context,
    x: Tensor,
    boxes: Tensor,
    images: Tensor,
    size: Tensor,
    *,
    method: str = "bilinear",
    extrapolation_value: float = 0,
) -> Value:
    """A box is (top, left, bottom, right), where 0 and 1 are the centres of the first and last pixels."""
    require_kind(NUMBERS, x)
    require_rank(x, 4, "input")
    require_dtype(boxes, np.float32)
    require(method in ("bilinear", "nearest"), f"the method {method!r} is not known")
    require(boxes.shape == (images.size, 4), f"boxes of shape {list(boxes.shape)} do not fit {images.size} indices")
    sizes = known_integers(size, "the size", 2)
    require(min(*sizes, *x.shape[1:]) > 0, f"shape {list(x.shape)} cannot be cropped to {sizes}")
    operands = x, boxes, trace.reshape(trace.checked_offsets(images, x.shape[0], 1), [images.size, 1, 1])
    function = partial(_crops, sizes, method == "nearest", np.float32(extrapolation_value))
    return trace.host(function, operands, [((images.size, *sizes, x.shape[3]), np.float32)])[0]


@np.errstate(all="ignore")
def _crops(
    sizes: Sequence[int], nearest: bool, fill: np.float32, x: Array, boxes: Array, images: Array
) -> Sequence[Array]:
    """Positions are rounded as in TensorFlow, since their last bit decides whether an edge lies inside."""

    def samples(axis: int) -> tuple[Array, ...]:
        start, end, last, count = boxes[:, axis, None], boxes[:, axis + 2, None], x.shape[axis + 1] - 1, sizes[axis]
        steps = np.arange(count, dtype=np.float32) * ((end - start) * last / (count - 1))
        at = np.expand_dims(start * last + steps if count > 1 else (start + end) / 2 * last, 2 - axis)
        inside = (at >= 0) & (at <= last)
        at = np.where(inside, np.floor(at + 0.5) if nearest else at, 0)
        return np.floor(at).astype(int), np.ceil(at).astype(int), (at % 1)[..., None], inside[..., None]

    def blend(a: Array, b: Array, share: Array) -> Array:
        return a if nearest else a + np.subtract(b, a, dtype=np.float32) * share

    (top, bottom, down, row_inside), (left, right, across, column_inside) = samples(0), samples(1)
    upper, lower = (blend(x[images, row, left], x[images, row, right], across) for row in (top, bottom))
    return [np.where(row_inside & column_inside, blend(upper, lower, down), fill)]
