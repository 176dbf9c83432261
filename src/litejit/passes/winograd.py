"""Rewrites a 3x3 convolution into Winograd's form, which takes up to four times fewer products.

Overlapping squares of the input are transformed. At each position in the square, a matrix product sums
over the channels. A last transform turns each square of sums into a tile of outputs.

Integers stay exact. Every factor is whole, so the result is a known multiple of the true sum, modulo
2**32. Where the weights show that the sum is small enough, that determines it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from litejit import trace
from litejit.graph import scalar
from litejit.graph.layout import Layout
from litejit.graph.nodes import Graph, Node, Primitive, Type, Value
from litejit.graph.primitives import Contract
from litejit.graph.scalar import Array, DType, Expr
from litejit.passes.machine import L3_BYTES, Machine, ceil_div
from litejit.passes.rebuild import Producers, copied, rebuild
from litejit.passes.tiling import contract_cycles

Line = Callable[..., Sequence[Expr]]


@dataclass(frozen=True)
class Transform(Primitive):
    """Formulas of a line of elements, applied down the columns and then along the rows of each square.

    The input and the result are [batch, square's row, row in it, square's column, column in it, channel].
    """

    formulas: tuple[Expr, ...]
    folds = False

    def infer(self, squares: Value) -> Sequence[Type]:
        batch, height, _, width, _, channels = squares.shape
        side = len(self.formulas)
        return [Type((batch, height, side, width, side, channels), self.formulas[0].dtype)]


class Scheme(NamedTuple):
    """One dimension of the method. It gives `tile` outputs, each `multiple` times too large."""

    tile: int
    multiple: int
    of_inputs: Line
    of_weights: Sequence[Sequence[int]]
    of_sums: Line
    operations: tuple[int, int]
    """What one square of inputs and one of sums cost, with their loads and stores."""


def _plus(x: Expr, factor: int, y: Expr) -> Expr:
    return scalar.fma(y, factor, x) if x.dtype.kind == "f" else x + y * factor


def _six_inputs(a: Expr, b: Expr, c: Expr, d: Expr, e: Expr, f: Expr) -> Sequence[Expr]:
    even, odd = _plus(e, -4, c), _plus(d, -4, b)
    first, last = _plus(e - c, 4, a - c), _plus(f - d, -4, d - b)
    return first, even + odd, even - odd, _plus(e - c, 2, d - b), _plus(e - c, -2, d - b), last


def _six_sums(a: Expr, b: Expr, c: Expr, d: Expr, e: Expr, f: Expr) -> Sequence[Expr]:
    return a + (b + c) + (d + e), _plus(b - c, 2, d - e), _plus(b + c, 4, d + e), _plus(b - c, 4, _plus(f, 2, d - e))


SCHEMES = (
    Scheme(
        tile=2,
        multiple=2,
        of_inputs=lambda a, b, c, d: (a - c, b + c, c - b, d - b),
        of_weights=[[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]],
        of_sums=lambda a, b, c, d: (a + b + c, b - c + d),
        operations=(80, 50),
    ),
    Scheme(
        tile=4,
        multiple=24,
        of_inputs=_six_inputs,
        of_weights=[[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 6]],
        of_sums=_six_sums,
        operations=(280, 190),
    ),
)


def apply_winograd(graph: Graph, machine: Machine) -> Graph:
    weights = (node.inputs[1] for node in graph.nodes if isinstance(node.primitive, Contract))
    if sum(x.size * (16 if x.dtype.kind == "f" else 8) for x in weights if x.shape[1:3] == (3, 3)) > L3_BYTES:
        machine = replace(machine, far_bytes=machine.far_bytes // 3)  # The transformed weights would be in memory.

    def rule(node: Node, producers: Producers) -> Sequence[Value] | None:
        contract = node.primitive
        if not isinstance(contract, Contract) or (image := _image(contract, node.inputs, producers)) is None:
            return None
        windows, weights, start = node.inputs
        scheme = _cheapest(machine, windows, weights.shape[0])
        assert weights.constant is not None
        if scheme is None:
            return None
        if image[0].dtype == np.float32:
            return _of_floats(scheme, trace.view(*image), weights.constant, start)
        return _of_bytes(scheme, trace.view(*image), weights.constant, start, contract)

    return rebuild(graph, rule)


def is_3x3(contract: Contract, windows: Value, weights: Value) -> bool:
    """Whether the product has the shape of a 3x3 convolution with constant weights."""
    ranks = contract.depth, windows.rank, weights.rank
    return ranks == (3, 6, 4) and weights.shape[1:3] == (3, 3) and weights.constant is not None


def _image(contract: Contract, inputs: Sequence[Value], producers: Producers) -> tuple[Value, Layout] | None:
    """The padded input, if the product is a dense 3x3 convolution of it with constant weights."""
    windows, weights, start = inputs
    of_bytes = windows.dtype.itemsize == weights.dtype.itemsize == 1 and start.dtype == np.int32
    if not is_3x3(contract, windows, weights) or not weights.size or not (of_bytes or start.dtype == np.float32):
        return None
    source, ((batch, height, width, *_, channels), strides, offset) = producers.unview(windows)
    if strides[1:3] != strides[3:5] or strides[5] != 1:
        return None
    return source, Layout((batch, height + 2, width + 2, channels), (*strides[:3], 1), offset)


def _cheapest(machine: Machine, windows: Value, outputs: int) -> Scheme | None:
    batch, height, width, *_, channels = windows.shape
    is_float = windows.dtype.kind == "f"
    group = 1 if is_float else 2

    def cycles(scheme: Scheme) -> float:
        rows, columns = ceil_div(height, scheme.tile), ceil_div(width, scheme.tile)
        tiles, positions = batch * rows * columns, (scheme.tile + 2) ** 2
        transforms = tiles * np.dot(scheme.operations, (channels / group, outputs)) / machine.lanes / 3
        cropping = 0 if (rows * scheme.tile, columns * scheme.tile) == (height, width) else 3
        extra = float(transforms) + cropping * batch * height * width * outputs / machine.lanes
        products = positions * contract_cycles(machine, tiles, outputs, 1, channels, group)
        return products * (1 if is_float else machine.int16_cost) + extra

    best = min(SCHEMES, key=cycles)
    direct_group = machine.group(1) if machine.multiplies_bytes and not is_float else group
    direct = contract_cycles(machine, batch * height * width, outputs, 3, 3 * channels, direct_group)
    return best if cycles(best) < 0.95 * direct else None


def _of_floats(scheme: Scheme, image: Value, weights: Array, start: Value) -> Sequence[Value] | None:
    if not np.abs(weights).max() < 2**100:
        return None
    transformed = _transformed_weights(scheme, weights.astype(np.float64)) / scheme.multiple**2
    return [trace.elementwise(Expr.__add__, _convolve(scheme, image, transformed.astype(np.float32)), start)]


def _of_bytes(scheme: Scheme, image: Value, weights: Array, start: Value, product: Contract) -> Sequence[Value] | None:
    centered = weights.astype(np.float64) - product.weight_zero
    transformed = _transformed_weights(scheme, centered)
    twos = math.gcd(scheme.multiple**2, 2**31).bit_length() - 1
    if np.abs(transformed).max() >= 2**15 or 255 * np.abs(centered).sum((1, 2, 3)).max() >= 2 ** (31 - twos):
        return None
    inverse = np.uint32(pow(scheme.multiple**2 >> twos, -1, 2**32)).view(np.int32)
    excess = (centered.sum((1, 2, 3)) * product.x_zero).astype(np.int32)
    multiples = _convolve(scheme, image, transformed.astype(np.int16))
    corrected = trace.elementwise(Expr.__sub__, start, excess)
    return [trace.elementwise(lambda total, base: (total * inverse >> twos) + base, multiples, corrected)]


def _transformed_weights(scheme: Scheme, weights: Array) -> Array:
    """[row in the square, column in it, 1, output channel, input channel]."""
    matrix = np.kron(scheme.of_weights, scheme.of_weights).astype(np.float64)
    outputs, *_, channels = weights.shape
    side = scheme.tile + 2
    return (matrix @ np.moveaxis(weights, 0, 2).reshape(9, -1)).reshape(side, side, 1, outputs, channels)


def _convolve(scheme: Scheme, image: Value, weights: Array) -> Value:
    batch, height, width = image.shape[0], image.shape[1] - 2, image.shape[2] - 2
    tile, side = scheme.tile, scheme.tile + 2
    sum_type = np.dtype(np.float32 if weights.dtype.kind == "f" else np.int32)

    def transform(line: Line, squares: Value, dtype: DType) -> Value:
        formulas = line(*(scalar.argument(position, dtype) for position in range(side)))
        return trace.emit(Transform(tuple(formulas)), trace.transpose(squares, (0, 1, 3, 2, 4, 5)))[0]

    whole_tiles = trace.pad(image, [(0, 0), (0, -height % tile), (0, -width % tile), (0, 0)])
    squares = transform(scheme.of_inputs, trace.windows(whole_tiles, (side, side), (tile, tile), (1, 1)), weights.dtype)
    sums = trace.contract(copied(trace.transpose(squares, (0, 1, 2, 4, 3, 5))), weights, sum_type.type(0))
    tiles = transform(scheme.of_sums, trace.transpose(sums, (0, 1, 4, 2, 3, 5)), sum_type)
    result = trace.reshape(tiles, (batch, height + -height % tile, width + -width % tile, weights.shape[3]))
    return trace.sliced(result, (slice(None), slice(height), slice(width)))
