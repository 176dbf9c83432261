"""Depthwise convolution. The kernel's axes are [batch, height, width, channel].

A vector holds consecutive channels and, when they run out, the next pixels' too. Integer inputs are
interleaved from several rows, so that each 32-bit lane holds a column of one channel's window and one
multiply-add covers it. Each input vector is loaded and interleaved once for a whole tile.
"""

import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from litejit.codegen.kernels.frame import Block, Frame, Place, grid, tile_counts, tile_origin
from litejit.codegen.kernels.lanes import Offsets, zip_halves
from litejit.codegen.kernels.reduction import finish
from litejit.codegen.language import Index, Vec, concatenate, loop
from litejit.graph.scalar import Array, Expr
from litejit.passes.machine import ceil_div


class Depthwise:
    def __init__(self, frame: Frame, core: Expr) -> None:
        self.frame, self.core = frame, core
        self.x, self.weights, self.start = (load.detail for load in core.args)
        windows = frame.operands[self.x]
        _, self.height, self.width, self.channels, self.rows, self.columns = windows.shape
        self.strides, self.terms = windows.strides, frame.operands[self.weights].shape[0]
        self.group = frame.machine.group(windows.dtype.itemsize)
        """How many rows one lane holds."""
        self.lanes = frame.machine.lanes * self.group
        self.tile = min(self._tiles(), key=self._cycles)

    def write(self) -> None:
        shape, tile = self.frame.kernel.shape[:3], (1, *self.tile)
        whole, rest = divmod(self.channels, self.lanes)
        with self.frame.items(tile_counts(shape, tile)) as index:
            corner = tile_origin(index, shape, tile)
            if whole:
                with loop(0, whole) as number:
                    self._write_tile(corner, Block(number, whole, self.lanes))
            if rest:
                self._write_tile(corner, Block(0, 1, rest, whole * self.lanes))

    def _row_groups(self, height: int) -> list[list[int]]:
        """The offsets of the input rows that a tile reads, in the groups that are interleaved."""
        rows = sorted({y * self.strides[1] + i * self.strides[4] for y in range(height) for i in range(self.rows)})
        return [rows[first : first + self.group] for first in range(0, len(rows), self.group)]

    def _taps(self, y: int, rows: Sequence[int]) -> list[int]:
        """Which row of the window each input row is for the tile's row y. `self.rows` stands for none."""
        window = {y * self.strides[1] + i * self.strides[4]: i for i in range(self.rows)}
        return [window.get(row, self.rows) for row in rows] + [self.rows] * (self.group - len(rows))

    def _tiles(self) -> list[tuple[int, int]]:
        """The heights and widths whose sums, and the weights of one input row, fit in the registers."""
        registers, size = self.frame.machine.registers, min(self.channels, self.lanes)
        tiles = [(1, 1)]
        for height in range(1, min(self.height, 4) + 1):
            room = (
                registers * 3 // 4 if self.group > 1 else registers - 2 - min(height * self.columns, 12)
            ) // self.group
            room = min(room, 600 // (self.rows * self.columns * self.terms))
            tiles += [(height, width) for width in range(1, min(self.width, room // height * self.lanes // size) + 1)]
        return tiles

    def _cycles(self, tile: tuple[int, int]) -> float:
        height, width = tile
        groups = self._row_groups(height)
        columns = sum(min(self._taps(y, rows)) < self.rows for y in range(height) for rows in groups)
        whole, rest = divmod(self.channels, self.lanes)
        total = 0.0
        for count, size in (whole, self.lanes), (int(rest > 0), rest):
            if count:
                vectors = ceil_div(width * size, self.lanes)
                firsts = [divmod(vector * self.lanes, size) for vector in range(vectors)]
                inputs = len(
                    {(x * self.strides[2] + j * self.strides[5], c) for x, c in firsts for j in range(self.columns)}
                )
                products = vectors * columns * self.columns * self.terms * self.group
                loads = inputs * sum(map(len, groups)) + columns * self.columns * self.terms * self.group
                others = inputs * len(groups) * self.group * (self.group // 2) + vectors * height * self.group * 4
                total += count * max(
                    (products + others) / 3 + loads / 4, products / 2, 4 * self.columns * columns / height
                )
        return total * ceil_div(self.height, height) * ceil_div(self.width, width)

    def _write_tile(self, corner: list[Index], block: Block) -> None:
        frame, (height, width) = self.frame, self.tile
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
                            sums[y, v] = self._add(sums[y, v], inputs, steps[v], taps, column, block)

        for (y, v), parts in sums.items():
            if len(vectors[v].steps) == self.lanes:
                finish(frame, self.core, Place(origin, steps[v] + (0, y, 0, 0), self.lanes, block), concatenate(parts))
            else:
                (place,) = Place.covering(origin, vectors[v].steps + (0, y, 0, 0), self.lanes, block)
                finish(frame, self.core, place, concatenate(parts).shuffle(np.argsort(order)[: place.lanes].tolist()))

    def _add(
        self, sums: list[Vec], inputs: Sequence[Vec], steps: Array, taps: list[int], column: int, block: Block
    ) -> list[Vec]:
        """Adds one column of the window to the registers of one vector."""
        frame = self.frame
        term_stride, channel_stride, row_stride, column_stride = frame.operands[self.weights].strides
        offsets = steps[:, -1:] * channel_stride + np.multiply(taps, row_stride) + column * column_stride
        for term in range(self.terms):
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
