"""What every kernel is written in: its description, its operands, and the elements that a vector stands for."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from litejit.codegen.kernels.lanes import Offsets, load_lanes, store_lanes
from litejit.codegen.language import Index, Pointer, Vec, arguments, loop
from litejit.codegen.targets import Target
from litejit.graph.layout import Shape
from litejit.graph.scalar import Array, DType, Expr
from litejit.passes.machine import ceil_div, power_of_two_above

ENOUGH_ITEMS = 16
"""A kernel's work is cut into at least this many items where it can be, for threads to share."""


class Operand(NamedTuple):
    dtype: DType
    shape: Shape
    strides: tuple[int, ...]
    is_constant: bool


class Kernel(NamedTuple):
    """A task without its addresses. Reads refer to operands by position, and the output is operand 0."""

    formula: Expr
    operands: tuple[Operand, ...]

    @property
    def shape(self) -> Shape:
        return self.operands[0].shape


class Block(NamedTuple):
    """One of `total` equal blocks of channels, the first of which begins at channel `first`."""

    number: Index
    total: int
    size: int
    first: int = 0

    @property
    def start(self) -> Index:
        return self.number * self.size + self.first


@dataclass(frozen=True)
class Place:
    """The elements that a vector's lanes stand for: `origin + steps[lane]`, for the leading lanes."""

    origin: Sequence[Index]
    steps: Array
    lanes: int
    block: Block | None = None
    """Given if the origin's last index is the start of a block."""

    @staticmethod
    def covering(origin: Sequence[Index], steps: Array, lanes: int, block: Block | None = None) -> list[Place]:
        """As many vectors as the steps need. The last may be narrower."""
        pieces = (steps[start : start + lanes] for start in range(0, len(steps), lanes))
        return [Place(origin, piece, power_of_two_above(len(piece)), block) for piece in pieces]

    def offsets(self, strides: Sequence[int]) -> Offsets:
        return (*(self.steps @ strides[: self.steps.shape[1]]).tolist(), *[None] * (self.lanes - len(self.steps)))


@functools.lru_cache(maxsize=1024)
def grid(shape: Shape) -> Array:
    """Every index of a shape, in row-major order."""
    return np.indices(shape).reshape(len(shape), -1).T


class Frame:
    """A kernel is `function(addresses, begin, end)`. It computes the items from `begin` up to `end`."""

    def __init__(self, kernel: Kernel, target: Target) -> None:
        self.kernel, self.target, self.machine = kernel, target, target.machine
        self.operands = kernel.operands
        addresses, self._begin, self._end = arguments(3)
        table = Pointer.at(addresses, np.int64)
        self.pointers = [Pointer.at((table + i).load(), x.dtype) for i, x in enumerate(self.operands)]
        self.item_count = 1
        self.orders: dict[int, list[Array]] = {}
        """For constants that are stored in the order they are read: the offsets of their elements."""
        self._ordered: dict[object, int] = {}

    @contextmanager
    def items(self, counts: Sequence[int], shared: bool = True) -> Iterator[list[Index]]:
        """Loops over a grid. If it may be shared, its leading axes are the items."""
        enough = ENOUGH_ITEMS if shared else 1
        leading = next((n for n in range(len(counts)) if math.prod(counts[:n]) >= enough), len(counts))
        self.item_count = math.prod(counts[:leading])
        with ExitStack() as loops:
            item = loops.enter_context(loop(self._begin, self._end)) if self.item_count > 1 else 0
            yield unravel(item, counts[:leading]) + [loops.enter_context(loop(0, n)) for n in counts[leading:]]

    def pointer(self, operand: int, index: Sequence[Index]) -> Pointer:
        pointer, fixed = self.pointers[operand], 0
        for position, stride in zip(index, self.operands[operand].strides, strict=False):
            if isinstance(position, int):
                fixed += position * stride
            elif stride:
                pointer += position * stride
        return pointer + fixed

    def read(self, pointer: Pointer, offsets: Offsets) -> Vec:
        return load_lanes(pointer, offsets, self.machine.vector_bytes)

    def load(self, operand: int, place: Place) -> Vec:
        _, _, strides, is_constant = self.operands[operand]
        offsets = place.offsets(strides)
        if place.block and is_constant and strides[-1] and not any(strides[:-1]):
            return self.load_in_order(operand, offsets, place.block, strides[-1])
        return self.read(self.pointer(operand, place.origin), offsets)

    def load_in_order(self, operand: int, offsets: Offsets, block: Block, stride: int) -> Vec:
        """Loads lanes of a constant that varies only by channel. It is rearranged so that they lie together."""
        key, order = (operand, offsets, block[1:]), self.orders.setdefault(operand, [])
        if key not in self._ordered:
            starts = (block.first + np.arange(block.total) * block.size) * stride
            self._ordered[key] = sum(map(len, order))
            order.append((starts[:, None] + [offset or 0 for offset in offsets]).ravel())
        pointer = self.pointers[operand] + block.number * len(offsets) + self._ordered[key]
        return pointer.load(len(offsets), hoist=False)

    def store(self, place: Place, vector: Vec) -> None:
        store_lanes(self.pointer(0, place.origin), place.offsets(self.operands[0].strides), vector)


def unravel(flat: Index, counts: Sequence[int]) -> list[Index]:
    """The index in a grid of the element at a row-major position."""
    if isinstance(flat, int):
        return [int(position) for position in np.unravel_index(flat, counts)] if counts else []
    index: list[Index] = []
    rest = flat.convert(np.uint32)
    for axis, count in reversed(list(enumerate(counts))):
        is_first = math.prod(counts[:axis]) == 1
        index.append(0 if count == 1 else (rest if is_first else rest % count).convert(np.int64))
        rest = rest if is_first or count == 1 else rest // count
    return index[::-1]


def tile_counts(shape: Sequence[int], tile: Sequence[int]) -> list[int]:
    return [ceil_div(extent, size) for extent, size in zip(shape, tile, strict=True)]


def tile_origin(index: Sequence[Index], shape: Sequence[int], tile: Sequence[int]) -> list[Index]:
    """A last tile that would stick out moves back and overlaps its neighbour, so all tiles share one body."""
    origin = []
    for number, extent, size in zip(index, shape, tile, strict=True):
        start = number * size
        origin.append(start.at_most(extent - size) if isinstance(start, Vec) and extent % size else start)
    return origin
