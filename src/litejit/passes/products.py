"""Rewrites Contract and Depthwise into the forms that the kernels multiply: no zero points, packed weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from litejit import trace
from litejit.graph.layout import Layout
from litejit.graph.nodes import Graph, Node, Primitive, Type, Value
from litejit.graph.primitives import Contract, Depthwise
from litejit.graph.scalar import Array, DType, Expr, fma
from litejit.passes.machine import L1_BYTES, Machine, ceil_div
from litejit.passes.narrowing import as_halves, as_steps
from litejit.passes.rebuild import Producers, copied, rebuild
from litejit.passes.signs import flip
from litejit.passes.tiling import best_split

MAX_UNROLLED_TAPS = 128
"""Bounds the code of a depthwise kernel, and keeps its sums of 16 x 9 bit products within int32."""
HEAVY_BITS = 32
FEW_ROWS = 32
"""For fewer rows, packing weights in every run may cost more than it saves."""
STREAMING_ROWS = 4


@dataclass(frozen=True)
class PackedContract(Primitive):
    """Contract on weights [*outer, panel, *depth but the last, step, channel in panel, depth in step].

    The last two axes fill one register. What lies beyond the real channels and depth is zero. Weights may be
    stored as int8 or float16. uint8 weights are pairs of 4-bit weights, each counted 16 times: such a step
    stands for two, with the first in the low bits.
    """

    depth: int
    channels: int
    folds = False

    def infer(self, x: Value, weights: Value, start: Value) -> Sequence[Type]:
        return [Type((*x.shape[: -self.depth], self.channels), start.dtype)]


@dataclass(frozen=True)
class PackedDepthwise(Primitive):
    """Depthwise on constant weights [term, channel, row, column]: a sum of terms, with a last row of zeros.

    `heavy` has a bit for each vector of channels in which the later terms are not all zero. It wraps around.
    """

    heavy: int
    folds = False

    def infer(self, windows: Value, weights: Value, start: Value) -> Sequence[Type]:
        return [Type(windows.shape[:4], start.dtype)]


def pack_products(graph: Graph, machine: Machine) -> Graph:
    def rule(node: Node, producers: Producers) -> Sequence[Value] | None:
        match node.primitive:
            case Contract() as contract:
                return [_Packer(machine, producers).contract(contract, *node.inputs)]
            case Depthwise() as depthwise:
                return [_Packer(machine, producers).depthwise(depthwise, *node.inputs)]
        return None

    return rebuild(graph, rule)


@dataclass
class _Packer:
    machine: Machine
    producers: Producers

    def contract(self, contract: Contract, x: Value, weights: Value, start: Value) -> Value:
        depth, taps = contract.depth, math.prod(x.shape[-contract.depth :])
        is_plain = x.dtype == weights.dtype == np.int16 and start.dtype == np.int32 and contract == Contract(depth)
        if x.dtype == np.float32 and taps and (narrow := self._narrowed(x, weights, start, depth)):
            return narrow
        if (x.dtype == np.float32 or is_plain) and taps:
            return self._packed(x, weights, start, depth)
        if not (taps and _is_narrow(x, weights)):
            return _by_reduction(contract, trace.expand_dims(x, -depth - 1), weights, start, depth)
        if start.dtype != np.int32:
            return self._widened(contract, x, weights, start)
        x = self._multiplicand(x)
        weights, weight_zero = self._multiplier(weights, contract.weight_zero, x.dtype)
        start = _corrected(start, weights, contract.x_zero, weight_zero, depth)
        sums = self._packed(x, weights, start, depth)
        if not weight_zero:
            return sums
        zeros = trace.constant(np.full((1, *x.shape[-depth:]), weight_zero, weights.dtype))
        return trace.elementwise(Expr.__sub__, sums, self._packed(x, zeros, trace.constant(0, np.int32), depth))

    def depthwise(self, depthwise: Depthwise, windows: Value, weights: Value, start: Value) -> Value:
        taps, is_float = math.prod(weights.shape[1:]), windows.dtype == np.float32
        fits = is_float or _is_narrow(windows, weights)
        if weights.constant is None or not fits or not 0 < taps <= MAX_UNROLLED_TAPS:
            return _by_reduction(depthwise, windows, weights, start, 2)
        if not is_float and start.dtype != np.int32:
            return _add_wide(self.depthwise(depthwise, windows, weights, trace.constant(0, np.int32)), start)
        taps_array = weights.constant
        if weights.shape[1] == 1:  # The kernel multiplies a column of taps at once.
            windows, taps_array = trace.transpose(windows, (0, 1, 2, 3, 5, 4)), taps_array.swapaxes(1, 2)
        terms = [taps_array]
        if not is_float:
            windows, centered = self._multiplicand(windows), taps_array.astype(np.int16) - depthwise.weight_zero
            start = _corrected(start, trace.constant(centered), depthwise.x_zero, 0, 2)
            terms = _byte_terms(centered) if windows.dtype.itemsize == 1 else [centered]
        vectors = np.flatnonzero(np.any(terms[1:], axis=(0, 2, 3))) if terms[1:] else np.arange(0)
        vectors //= self.machine.lanes * self.machine.group(windows.dtype.itemsize)
        heavy = sum({1 << vector % HEAVY_BITS for vector in vectors.tolist()})
        return trace.emit(PackedDepthwise(heavy), windows, np.pad(terms, ((0, 0), (0, 0), (0, 1), (0, 0))), start)[0]

    def _narrowed(self, x: Value, weights: Value, start: Value, depth: int) -> Value | None:
        """A row or two of floats waits for its weights, so they are stored in as few bits as they have."""
        rows = x.size * weights.shape[-depth - 1] // weights.size
        if weights.constant is None or rows > 2 or 4 * weights.size <= L1_BYTES:
            return None
        if found := as_steps(weights.constant, depth):
            sums = self._packed(x, trace.constant(found[0]), trace.constant(0, np.float32), depth)
            return trace.elementwise(fma, sums, found[1], start)
        halves = as_halves(weights.constant) if self.machine.widens_halves else None
        return None if halves is None else self._packed(x, trace.constant(halves), start, depth)

    def _widened(self, contract: Contract, x: Value, weights: Value, start: Value) -> Value:
        """Sums in int32 what provably fits there: all of it, or else each byte of x by itself."""
        depth, zero = contract.depth, trace.constant(0, np.int32)
        weight_sum = 255 * math.prod(x.shape[-depth:])
        if weights.constant is not None:
            sizes = np.abs(weights.constant.astype(np.int16) - contract.weight_zero)
            weight_sum = int(sizes.sum(tuple(range(-depth, 0))).max())
        if weight_sum * (abs(contract.x_zero) + 2 ** (8 * x.dtype.itemsize - (x.dtype.kind == "i"))) < 2**31:
            return _add_wide(self.contract(contract, x, weights, zero), start)
        if x.dtype != np.int16 or weight_sum * 256 >= 2**31:
            return _by_reduction(contract, trace.expand_dims(x, -depth - 1), weights, start, depth)
        source, layout = self.producers.unview(x)
        high_zero, low_zero = divmod(contract.x_zero + 2**15, 256)

        def of_byte(shift: int, x_zero: int) -> Value:
            byte = trace.elementwise(lambda v: ((v.bitcast(np.uint16) ^ 0x8000) >> shift).cast(np.uint8), source)
            return self.contract(Contract(depth, x_zero, contract.weight_zero), trace.view(byte, layout), weights, zero)

        def joined(high: Expr, low: Expr, base: Expr) -> Expr:
            return (high.cast(base.dtype) << 8) + low.cast(base.dtype) + base

        return trace.elementwise(joined, of_byte(8, high_zero), of_byte(0, low_zero), start)

    def _multiplicand(self, x: Value) -> Value:
        """x in a type that the machine multiplies. Windows are converted before they are unfolded."""
        if x.dtype == np.int16 or (x.dtype == self.machine.byte_type and self.machine.multiplies_bytes):
            return x
        source, layout = self.producers.unview(x)
        return trace.view(trace.cast(source, np.int16), layout)

    def _multiplier(self, weights: Value, zero: int, x_dtype: DType) -> tuple[Value, int]:
        """The weights in the type that goes with x's, and the zero point that they still have."""
        if x_dtype == np.int16:
            return trace.elementwise(lambda w: w.cast(np.int16) - zero, weights), 0
        if weights.dtype == np.uint8:
            weights, zero = trace.elementwise(flip, weights), zero - 128
        if (
            zero
            and weights.constant is not None
            and len(terms := _byte_terms(weights.constant.astype("h") - zero)) == 1
        ):
            return trace.constant(terms[0]), 0
        return weights, zero

    def _packed(self, x: Value, weights: Value, start: Value, depth: int) -> Value:
        group = self.machine.group(x.dtype.itemsize)
        x, extents = self._merge_depth(x, depth, contiguous=group > 1)
        outer, channels = weights.shape[: -depth - 1], weights.shape[-depth - 1]
        *slow, run = extents
        rows = x.size // math.prod(extents) // math.prod(outer)
        in_place = self._split_in_place(weights, depth, group) if rows < FEW_ROWS else None
        must_pack = weights.constant is None
        split = best_split(self.machine, rows, channels, math.prod(slow), run, group, must_pack, in_place)
        panel, step = self.machine.lanes // split, split * group

        margins = [(0, 0)] * len(outer) + [(0, -channels % panel)] + [(0, 0)] * len(slow) + [(0, -run % step)]
        padded = trace.pad(trace.reshape(weights, (*outer, channels, *extents)), margins)
        parts = trace.reshape(padded, (*outer, ceil_div(channels, panel), panel, *slow, ceil_div(run, step), step))
        in_panel = len(outer) + 1
        packed = trace.transpose(parts, [*range(in_panel), *range(in_panel + 1, parts.rank - 1), in_panel, -1])
        product = PackedContract(len(extents), channels)
        if packed.constant is None:
            return trace.emit(product, x, packed if split == in_place else copied(packed), start)[0]
        # With few rows the time goes into reading the weights, so they are stored in as few bits as they have.
        if rows > STREAMING_ROWS or x.dtype.kind == "f" or packed.size <= L1_BYTES:
            return trace.emit(product, x, packed, start)[0]
        low, high = packed.constant.min(), packed.constant.max()
        if run > step and low >= -8 and high < 8 and math.prod(extents) < 2**16 and x.dtype.itemsize == 1:
            even = np.pad(
                packed.constant.view(np.uint8),
                [(0, 0)] * (packed.rank - 3) + [(0, packed.shape[-3] % 2), (0, 0), (0, 0)],
            )
            (sums,) = trace.emit(product, x, even[..., ::2, :, :] & 15 | even[..., 1::2, :, :] << 4, np.int32(0))
            return trace.elementwise(lambda total, base: (total >> 4) + base, sums, start)
        return trace.emit(product, x, trace.cast(packed, np.int8) if low >= -128 and high < 128 else packed, start)[0]

    def _split_in_place(self, weights: Value, depth: int, group: int) -> int | None:
        """The split with which weights that are computed in the run can be read where they lie."""
        strides = self.producers.unview(weights)[1].strides
        if group == 1 and strides[-depth - 1] == 1:
            return 1
        return self.machine.lanes if strides[-1] == 1 else None

    def _merge_depth(self, x: Value, depth: int, contiguous: bool) -> tuple[Value, list[int]]:
        """Joins the depth axes that lie next to each other, such as a window's columns and channels."""
        source, layout = self.producers.unview(x)
        runs = Layout(layout.shape[-depth:], layout.strides[-depth:]).runs() or [(1, 1)]
        if contiguous and runs[-1][1] != 1:
            return self._merge_depth(copied(x), depth, contiguous=False)
        extents, strides = zip(*runs, strict=True)
        merged = Layout(layout.shape[:-depth] + extents, layout.strides[:-depth] + strides, layout.offset)
        return trace.view(source, merged), list(extents)


def _is_narrow(x: Value, weights: Value) -> bool:
    return x.dtype in (np.int8, np.uint8, np.int16) and weights.dtype in (np.int8, np.uint8)


def _corrected(start: Value, weights: Value, x_zero: int, weight_zero: int, depth: int) -> Value:
    """Takes what x's zero point adds to each sum out of the start."""
    if not x_zero:
        return start
    centered = trace.elementwise(lambda w: w.cast(np.int32) - weight_zero, weights)
    return trace.elementwise(
        lambda s, total: s - total * x_zero, start, trace.reduce("add", centered, range(-depth, 0))
    )


def _add_wide(sums: Value, start: Value) -> Value:
    return trace.elementwise(lambda total, base: total.cast(base.dtype) + base, sums, start)


def _byte_terms(weights: Array) -> list[Array]:
    """As few int8 arrays as add up to the weights."""
    first = weights.clip(-128, 127)
    return [first.astype(np.int8), *(_byte_terms(weights - first) if (weights != first).any() else [])]


def _by_reduction(product: Contract | Depthwise, x: Value, weights: Value, start: Value, depth: int) -> Value:
    """The general form, for types and sizes that have no kernel of their own."""

    def multiplied(a: Expr, b: Expr) -> Expr:
        return (a.cast(start.dtype) - product.x_zero) * (b.cast(start.dtype) - product.weight_zero)

    return _add_wide(trace.reduce("add", trace.elementwise(multiplied, x, weights), range(-depth, 0)), start)
