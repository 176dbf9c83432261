"""Depthwise convolution. The kernel's axes are [batch, height, width, channel].

A vector holds consecutive channels and, when they run out, the next pixels' too. Integer inputs are
interleaved from several rows, so that each 32-bit lane holds a column of one channel's window and one
multiply-add covers it. Each input vector is loaded and interleaved once for a whole tile.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from litejit.codegen.kernels.frame import Block, Frame, Place, grid, tile_origin
from litejit.codegen.kernels.lanes import Offsets, zip_halves
from litejit.codegen.kernels.reduction import finish
from litejit.codegen.language import Index, Vec, concatenate, constant, loop, when
from litejit.graph.scalar import Array, Expr
from litejit.passes.machine import ceil_div
from litejit.passes.products import HEAVY_BITS


class Depthwise:
    def __init__(self, frame: Frame, core: Expr) -> None:
        self.frame, self.core = frame, core
        self.x, self.weights, self.start = (load.detail for load in core.args[:3])
        self.heavy: int = core.args[3].number
        windows = frame.operands[self.x]
        _, self.height, self.width, self.channels, self.rows, self.columns = windows.shape
        self.strides, self.terms = windows.strides, frame.operands[self.weights].shape[0]
        self.group = frame.machine.group(windows.dtype.itemsize)
        """How many rows one lane holds."""
        self.lanes = frame.machine.lanes * self.group

    def write(self) -> None:
        """The channels beyond the last whole vector have tiles of their own width, but of the same height."""
        whole, rest = divmod(self.channels, self.lanes)
        kinds = [Block(0, whole, self.lanes), Block(0, 1, rest, whole * self.lanes)]
        kinds = [kind for kind in kinds if kind.size * kind.total]
        height, widths = self._best_tiles(kinds)
        counts = [self.frame.kernel.shape[0], ceil_div(self.height, height)]
        if len(kinds) == 1:
            with self.frame.items([*counts, ceil_div(self.width, widths[0])]) as index:
                self._write_blocks(index, height, widths[0], kinds[0])
            return
        with self.frame.items(counts) as index:
            for kind, width in zip(kinds, widths, strict=True):
                with loop(0, ceil_div(self.width, width)) as x:
                    self._write_blocks([*index, x], height, width, kind)

    def _write_blocks(self, index: list[Index], height: int, width: int, kind: Block) -> None:
        """One tile of each block of a kind."""
        with loop(0, kind.total) as number:
            corner = tile_origin(index, self.frame.kernel.shape[:3], (1, height, width))
            block = kind._replace(number=number)
            for terms, condition in self._cases(block):
                with nullcontext() if condition is None else when(condition):
                    self._write_tile(corner, height, width, block, terms)

    def _cases(self, block: Block) -> list[tuple[int, Vec | None]]:
        """How many terms a block needs, and when. Weights beyond int8 are rare, so most need one."""
        first = block.first // self.lanes
        flags = {self.heavy >> (first + number) % HEAVY_BITS & 1 for number in range(block.total)}
        if len(flags) == 1:
            return [(self.terms if 1 in flags else 1, None)]
        flag = constant(self.heavy, np.int64) >> (block.number + first) % HEAVY_BITS & 1
        return [(1, flag.equals(0)), (self.terms, flag.equals(1))]

    def _row_groups(self, height: int) -> list[list[int]]:
        """The offsets of the input rows that a tile reads, in the groups that are interleaved."""
        rows = sorted({y * self.strides[1] + i * self.strides[4] for y in range(height) for i in range(self.rows)})
        return [rows[first : first + self.group] for first in range(0, len(rows), self.group)]

    def _taps(self, y: int, rows: Sequence[int]) -> list[int]:
        """Which row of the window each input row is for the tile's row y. `self.rows` stands for none."""
        window = {y * self.strides[1] + i * self.strides[4]: i for i in range(self.rows)}
        return [window.get(row, self.rows) for row in rows] + [self.rows] * (self.group - len(rows))

    def _best_tiles(self, kinds: Sequence[Block]) -> tuple[int, list[int]]:
        """The height that takes the fewest cycles, and with it the width for each kind of block."""
        heights = range(1, min(self.height, 4) + 1)
        options = {height: [self._best_width(height, kind) for kind in kinds] for height in heights}
        best = min(heights, key=lambda height: sum(cycles for cycles, _ in options[height]))
        return best, [width for _, width in options[best]]

    def _best_width(self, height: int, block: Block) -> tuple[float, int]:
        """The fewest cycles for a kind of block, and their tile's width. Its sums take at most half the registers."""
        room = min(
            max(self.frame.machine.registers // 2, 12) // self.group, 600 // (self.rows * self.columns * self.terms)
        )
        widest = min(self.width, max(room // height * self.lanes // block.size, height == 1))
        options = ((self._cycles(height, width, block.size), width) for width in range(1, widest + 1))
        cycles, width = min(options, default=(math.inf, 1))
        return cycles * block.total, width

    def _cycles(self, height: int, width: int, size: int) -> float:
        groups, vectors = self._row_groups(height), ceil_div(width * size, self.lanes)
        columns = sum(min(self._taps(y, rows)) < self.rows for y in range(height) for rows in groups)
        firsts = [divmod(vector * self.lanes, size) for vector in range(vectors)]
        inputs = len({(x * self.strides[2] + j * self.strides[5], c) for x, c in firsts for j in range(self.columns)})
        products = vectors * columns * self.columns * self.terms * self.group
        loads = inputs * sum(map(len, groups)) + columns * self.columns * self.terms * self.group
        others = inputs * len(groups) * self.group * (self.group // 2) + vectors * height * self.group * 4
        cycles: float = max((products + others) / 3 + loads / 4, products / 2, 4 * self.columns * columns / height)
        return cycles * ceil_div(self.height, height) * ceil_div(self.width, width)

    def _write_tile(self, corner: list[Index], height: int, width: int, block: Block, terms: int) -> None:
        frame = self.frame
        origin, one_row = [*corner, block.start], grid((1, 1, width, block.size))
        vectors = [
            Place(origin, one_row[first : first + self.lanes], self.lanes)
            for first in range(0, len(one_row), self.lanes)
        ]
        order = _interleaved_order(self.lanes, self.group)
        # Lanes beyond a vector's last element repeat it, since interleaving scatters them among the others.
        steps = [vector.steps[np.minimum(order, len(vector.steps) - 1)] for vector in vectors]
        sums = {
            (y, v): [
                frame.load(self.start, Place(origin, part + (0, y, 0, 0), len(part), block))
                for part in np.split(steps[v], self.group)
            ]
            for y in range(height)
            for v in range(len(vectors))
        }
        users: dict[Offsets, list[tuple[int, int]]] = defaultdict(list)
        for v, vector in enumerate(vectors):
            for column in range(self.columns):
                shift = column * self.strides[5]
                users[tuple(None if o is None else o + shift for o in vector.offsets(self.strides))].append((v, column))

        pointer = frame.pointer(self.x, origin)
        for rows in self._row_groups(height):
            for offsets, uses in users.items():
                inputs = _interleave([frame.read(pointer + row, offsets) for row in rows], self.group)
                for y in range(height):
                    if min(taps := self._taps(y, rows)) < self.rows:
                        for v, column in uses:
                            sums[y, v] = self._add(sums[y, v], inputs, steps[v], taps, column, block, terms)

        for (y, v), parts in sums.items():
            if len(vectors[v].steps) == self.lanes:
                finish(frame, self.core, Place(origin, steps[v] + (0, y, 0, 0), self.lanes, block), concatenate(parts))
            else:
                (place,) = Place.covering(origin, vectors[v].steps + (0, y, 0, 0), self.lanes, block)
                finish(frame, self.core, place, concatenate(parts).shuffle(np.argsort(order)[: place.lanes].tolist()))

    def _add(
        self,
        sums: list[Vec],
        inputs: Sequence[Vec],
        steps: Array,
        taps: list[int],
        column: int,
        block: Block,
        terms: int,
    ) -> list[Vec]:
        """Adds one column of the window to the registers of one vector."""
        frame = self.frame
        term_stride, channel_stride, row_stride, column_stride = frame.operands[self.weights].strides
        offsets = steps[:, -1:] * channel_stride + np.multiply(taps, row_stride) + column * column_stride
        for term in range(terms):
            parts = (offsets + term * term_stride).reshape(self.group, -1).tolist()
            weights = [frame.load_in_order(self.weights, tuple(part), block, channel_stride) for part in parts]
            sums = [frame.target.multiply_add(*operands) for operands in zip(sums, inputs, weights, strict=True)]
        return sums


def _interleave(rows: Sequence[Vec], group: int) -> Sequence[Vec]:
    """Registers in which each 32 bits hold one element of every row. It stays within 16 bytes, which is quickest."""
    span = 4 * group
    runs = [[rows[min(row, len(rows) - 1)]] for row in range(group)]
    unit = 1
    while len(runs) > 1:
        pairs = zip(runs[::2], runs[1::2], strict=True)
        runs = [[half for a, b in zip(*pair, strict=True) for half in zip_halves(a, b, unit, span)] for pair in pairs]
        unit *= 2
    return runs[0]


@functools.cache
def _interleaved_order(lanes: int, group: int) -> Array:
    """Which element each 32-bit lane holds after `_interleave`."""
    return np.arange(lanes).reshape(-1, group, 4).swapaxes(0, 1).ravel()
