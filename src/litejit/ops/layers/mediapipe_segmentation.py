"""The custom operators of MediaPipe's segmentation models. Their options are C structs of int32s."""

import struct
from collections.abc import Sequence

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Expr
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.core.quantization import activate
from litejit.ops.layers.padding import require_rank
from litejit.ops.layers.pooling import Pool
from litejit.ops.layers.transposed import Spread
from litejit.ops.layers.weighted import float_layer

_PADDINGS = {1: "SAME", 2: "VALID"}
_ACTIVATIONS = {0: "NONE", 1: "RELU", 2: "RELU_N1_TO_1", 3: "RELU6"}


def _options(op: Context, count: int) -> tuple[str, tuple[int, int], list[int]]:
    """The padding and the strides, with which each struct starts, and `count` more fields."""
    data, layout = op.operator.custom_options, struct.Struct(f"<{3 + count}i")
    require(len(data) >= layout.size, f"its options have {len(data)} bytes, not {layout.size}")
    padding, stride_w, stride_h, *rest = layout.unpack_from(data)
    require(padding in _PADDINGS, f"padding {padding} is not known")
    return _PADDINGS[padding], (stride_h, stride_w), rest


def _pool_options(op: Context) -> tuple[Pool, str]:
    padding, steps, (width, height, activation) = _options(op, 3)
    require(min(height, width) > 0, f"the window size must be positive, not {[height, width]}")
    return Pool(padding, (height, width), steps), _ACTIVATIONS.get(activation, "NONE")


@operator("Convolution2DTransposeBias", types="float32")
def convolution_2d_transpose_bias(op: Context, x: Tensor, weights: Tensor, bias: Tensor) -> Value:
    """Several output sizes fit one input. The declared size is taken if it is one, and otherwise MediaPipe's."""
    require_rank(x, 4, "input")
    require_rank(weights, 4, "weights")
    padding, steps, _ = _options(op, 0)
    require(min(steps) > 0, f"the strides must be positive, not {list(steps)}")
    declared = op.output.shape[1:3] if op.output.rank == 4 else (-1, -1)
    extents = []
    for count, size, step, hint in zip(x.shape[1:3], weights.shape[1:3], steps, declared, strict=True):
        least = (count - 1) * step + (1 if padding == "SAME" else size)
        usual = least + (min(size - 1, (count - 1) % step) if padding == "SAME" else 0)
        extents.append(hint if least <= hint < least + step else max(usual, 0))
    spread = Spread.of(x, weights.shape, (x.shape[0], *extents, weights.shape[0]), padding, steps, (1, 1))
    return spread.apply(float_layer(x, weights, bias, "NONE", spread.margins), op.output)


@operator("MaxPoolingWithArgmax2D", types="float32")
def max_pooling_with_argmax_2d(op: Context, x: Tensor) -> Sequence[Value]:
    """Each window's maximum, and the row-major place in the window where it first occurs, plus 0.1."""
    require_dtype(x, np.float32)
    pool, activation = _pool_options(op)
    windows = pool.windows(x, -np.inf)
    largest = trace.reduce("max", windows, (3, 4), keep_dims=True)
    places = trace.arange(pool.sizes[0] * pool.sizes[1], np.float32).reshape(*pool.sizes, 1) + np.float32(0.1)

    def candidate(element: Expr, maximum: Expr, place: Expr) -> Expr:
        return scalar.select(scalar.equal(element, maximum) | scalar.not_equal(element, element), place, np.inf)

    first = trace.reduce("min", trace.elementwise(candidate, windows, largest, places), (3, 4))
    return trace.elementwise(lambda e: activate(e, activation), trace.reshape(largest, first.shape)), first


@operator("MaxUnpooling2D", types="float32")
def max_unpooling_2d(op: Context, x: Tensor, places: Tensor) -> Value:
    """Grows each element into a window that holds it at its place, and zeros elsewhere."""
    require_rank(x, 4, "input")
    require_dtype(x, np.float32)
    require(places.type == x.type, f"the indices must be float32 of shape {list(x.shape)}")
    pool, _ = _pool_options(op)
    require(pool.steps == pool.sizes, f"the strides {list(pool.steps)} must be the window size {list(pool.sizes)}")
    (batch, rows, columns, channels), (height, width) = x.shape, pool.sizes
    trace.check(lambda place: (place > -1) & (place < height * width), places, "index {} lies outside the window")
    cells = (trace.reshape(operand, (batch, rows, 1, columns, 1, channels)) for operand in (x, places))
    own = trace.arange(height * width, np.int32).reshape(height, 1, width, 1)
    grown = trace.elementwise(lambda e, p, o: scalar.select(scalar.equal(p.cast(np.int32), o), e, 0), *cells, own)
    return trace.reshape(grown, (batch, rows * height, columns * width, channels))
