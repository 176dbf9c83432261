"""Matrix products and convolutions: a tile of rows by a block of weight panels is summed in registers.

The kernel's axes are [*batch, height, width, channel], where the rows at every height and width share
their weights. An item is one block of panels on one band of tiles, sized so that the block stays in
cache while the band passes.
"""

import math
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from litejit.codegen.kernels.elementwise import vector_lanes
from litejit.codegen.kernels.frame import ENOUGH_ITEMS, Block, Frame, Place, grid, tile_counts, tile_origin, unravel
from litejit.codegen.kernels.lanes import fold
from litejit.codegen.kernels.reduction import finish, over_grid
from litejit.codegen.language import Index, Pointer, Vec, accumulate, concatenate, constant, loop, select, when
from litejit.graph.layout import Layout
from litejit.graph.scalar import BOOL, Expr, walk
from litejit.passes.machine import L1_BYTES, L2_BYTES, ceil_div
from litejit.passes.tiling import best_tile

UNROLLED_PRODUCTS = 96
CACHE_LINE = 64
FAR_BYTES = L2_BYTES // 8
"""An array of this size is unlikely to be near when the epilogue needs it."""


class Product:
    def __init__(self, frame: Frame, core: Expr) -> None:
        self.frame, self.core = frame, core
        self.x, self.weights, self.start = (load.detail for load in core.args)
        *self.batch, self.height, self.width, self.channels = frame.kernel.shape
        *self.slow, self.run = frame.operands[self.x].shape[-core.detail :]
        self.panels, *_, self.steps, self.panel, self.step = frame.operands[self.weights].shape[-core.detail - 3 :]
        self.parts = 2 if frame.operands[self.weights].dtype == np.uint8 else 1
        """How many registers of weights, for consecutive stretches of the depth, a step's bytes unpack to."""
        self.split = frame.machine.lanes // self.panel
        """How many lanes share a channel."""
        self.depth = math.prod(self.slow) * self.steps
        self.together = frame.machine.rows_at_once(self.split, self.step // self.split)
        """How many rows share a register of sums."""
        width, unit = ceil_div(self.width, self.together), 1 if self.together == 1 else 8 // self.panel
        steps = self.depth * self.parts
        tile = best_tile(frame.machine, self.height, width, self.panels, steps, core.dtype.kind == "i", unit)
        self.tile, self.block_panels = (tile.height, min(tile.width * self.together, self.width)), tile.panels

    def write(self) -> None:
        counts = tile_counts((self.height, self.width), self.tile)
        size = self.block_panels * self.panel
        whole, rest = divmod(self.channels, size)
        blocks, tiles = whole + (rest > 0), math.prod(counts)
        band = self._band_tiles(tiles, blocks)
        with self.frame.items([*self.batch, ceil_div(tiles, band), blocks]) as (*batch, band_number, number):
            first = band_number * band
            last = first + band if isinstance(first, int) else (first + band).at_most(tiles)
            for block in Block(number, whole, size), Block(0, int(rest > 0), rest, whole * size):
                if not block.total:
                    continue
                shares_items = isinstance(number, Vec) and block.total < blocks
                with (
                    when((number < whole) ^ (block.first > 0)) if shares_items else nullcontext(),
                    loop(first, last) as tile,
                ):
                    corner = tile_origin(unravel(tile, counts), (self.height, self.width), self.tile)
                    self._write_tile([*batch, *corner], block, tile - first)

    def _band_tiles(self, tiles: int, blocks: int) -> int:
        frame = self.frame
        row_bytes = self.run * frame.operands[self.x].dtype.itemsize + self.channels * frame.operands[0].dtype.itemsize
        weight_bytes = self.panels * self.depth * frame.machine.vector_bytes
        room = L1_BYTES // 2 if weight_bytes <= L1_BYTES // 2 else L2_BYTES // 4
        bands = ceil_div(tiles * math.prod(self.tile) * row_bytes, room)
        return ceil_div(tiles, max(bands, ceil_div(ENOUGH_ITEMS, blocks * math.prod(self.batch))))

    def _write_tile(self, corner: list[Index], block: Block, turn: Index) -> None:
        frame, lanes = self.frame, self.frame.machine.lanes
        origin, panels = [*corner, block.start], ceil_div(block.size, self.panel)
        rows = grid((1,) * len(self.batch) + self.tile)
        steps = grid((1,) * len(self.batch) + self.tile + (panels * self.panel,))
        real = steps[:, -1] < block.size

        def starts(steps: np.ndarray, count: int) -> Vec:
            return frame.load(self.start, Place(origin, steps[steps[:, -1] < block.size], count, block))

        if self.split == 1:
            sums: Sequence[Vec] = [starts(part, lanes) for part in np.split(steps, len(rows) * panels)]
        else:
            sums = [constant(0, self.core.dtype, lanes)] * (ceil_div(len(rows), self.together) * panels)
        self._prefetch_far(origin, steps[real])
        sums = self._multiply(corner, rows, block, panels, sums, turn)
        if self.together == 1:
            sums = fold(sums, self.split, Vec.__add__, lanes)
        else:
            sums = [sums[row // 2 * panels + p].split(self.panel)[row % 2] for row, p in np.ndindex(len(rows), panels)]

        kept = np.flatnonzero(real)
        for place in Place.covering(
            origin, steps[kept], max(vector_lanes(frame.kernel.formula, frame.machine), lanes), block
        ):
            picked, kept = kept[: len(place.steps)], kept[len(place.steps) :]
            result = _pick(sums, picked, place.lanes)
            finish(frame, self.core, place, result if self.split == 1 else result + starts(place.steps, place.lanes))

    def _prefetch_far(self, origin: list[Index], steps: np.ndarray) -> None:
        """While the tile is multiplied, fetches its part of the large arrays that the epilogue touches."""
        frame, inner = self.frame, set(self.core.args)
        loads = [part.detail for part in walk(frame.kernel.formula) if part.op == "load" and part not in inner]
        for position in [0, *loads]:
            dtype, shape, strides, _ = frame.operands[position]
            if strides[-1] == 1 and Layout(shape, strides).reach()[1] * dtype.itemsize >= FAR_BYTES:
                per_line = CACHE_LINE // dtype.itemsize
                for line in np.unique(steps @ strides // per_line).tolist():
                    (frame.pointer(position, origin) + line * per_line).prefetch()

    def _multiply(
        self, corner: list[Index], rows: np.ndarray, block: Block, panels: int, sums: Sequence[Vec], turn: Index
    ) -> Sequence[Vec]:
        frame = self.frame
        x_strides, weight_strides = frame.operands[self.x].strides, frame.operands[self.weights].strides
        row_offsets = (rows @ x_strides[: len(corner)]).tolist()
        stored = grid(frame.operands[self.weights].shape[-2:]) @ weight_strides[-2:]
        in_register = tuple(stored.tolist())
        first_panel = block.number * self.block_panels + block.first // self.panel

        def add_step(index: list[Index], sums: Sequence[Vec], used: int = self.step) -> list[Vec]:
            *slow, step = index
            x_pointer = frame.pointer(self.x, [*corner, *slow, step * (self.step * self.parts)])
            weights_pointer = frame.pointer(self.weights, [*corner, first_panel, *index])
            stored = [frame.read(weights_pointer + p * weight_strides[len(corner)], in_register) for p in range(panels)]
            for ahead in self._ahead(turn, panels):
                (weights_pointer + ahead).prefetch()
            add = self._add_rows if self.together == 1 else self._add_pairs
            for part in range(self.parts):
                weights = [self._unpacked(each, part) for each in stored]
                sums = add(sums, x_pointer + part * self.step, row_offsets, weights, used)
            return list(sums)

        unrolled = UNROLLED_PRODUCTS // len(sums) // self.parts
        unrolled = unrolled if self.depth <= unrolled else max(unrolled // 2, 1)
        reads_past = self.run % self.step
        if not reads_past or (self.core.dtype.kind == "i" and x_strides[-1] == 1):
            return over_grid([*self.slow, self.steps], sums, add_step, unrolled)

        def add_run(slow: list[Index], sums: Sequence[Vec]) -> list[Vec]:
            sums = accumulate(self.steps - 1, sums, lambda step, carried: add_step([*slow, step], carried))
            return add_step([*slow, self.steps - 1], sums, reads_past)

        return over_grid(self.slow, sums, add_run, 1)

    def _add_rows(self, sums: Sequence[Vec], x: Pointer, rows: list[int], weights: list[Vec], used: int) -> list[Vec]:
        """One step of each row, which starts so many elements after x. Only `used` of its elements exist."""
        frame, result = self.frame, list[Vec]()
        stride = frame.operands[self.x].strides[-1]
        for offset in rows:
            piece = frame.read(
                x, tuple(offset + k * stride if k < used else None for k in range(self.step)) * self.panel
            )
            if used < self.step:  # What lies beyond the row could be NaN, which a zero weight would not cancel.
                piece = select(constant(np.arange(piece.lanes) % self.step < used, BOOL), piece, 0)
            else:
                piece = frame.target.repeated(piece, self.step)
            result += map(frame.target.multiply_add, sums[len(result) :], [piece] * len(weights), weights)
        return result

    def _add_pairs(self, sums: Sequence[Vec], x: Pointer, rows: list[int], weights: list[Vec], used: int) -> list[Vec]:
        """As `_add_rows`, for two rows of integers in each register."""
        frame, result = self.frame, list[Vec]()
        for pair in zip(rows[::2], [*rows[1::2], rows[-1]], strict=False):
            pieces = frame.read(x, tuple(offset + k for offset in pair for k in range(self.step)))
            pieces = frame.target.repeated(pieces, pieces.lanes)
            result += map(frame.target.multiply_add_pair, sums[len(result) :], [pieces] * len(weights), weights)
        return result

    def _ahead(self, turn: Index, panels: int) -> list[Index]:
        """What each step prefetches, counted from its weights. In turn, the tiles fetch the next block's panels."""
        weights = self.frame.operands[self.weights]
        panel_size = weights.strides[len(self.batch) + 2]
        tiles = math.prod(tile_counts((self.height, self.width), self.tile))
        if tiles == 1 or not weights.is_constant or panel_size * self.panels * weights.dtype.itemsize < 2 * L1_BYTES:
            return []
        each = ceil_div(panels, tiles)
        panel = turn * each if isinstance(turn, int) else (turn * each).at_most(2 * panels)
        return [(panel + panels + number) * panel_size for number in range(each)]

    def _unpacked(self, weights: Vec, part: int) -> Vec:
        if self.parts == 2:
            words = weights.reinterpret(np.uint32)
            return ((words if part else words << 4) & 0xF0F0F0F0).reinterpret(np.int8)
        if weights.dtype == np.float16:
            return weights.widened_halves()
        wanted = self.frame.operands[self.x].dtype
        return weights.convert(wanted) if wanted.itemsize > 1 else weights


def _pick(vectors: Sequence[Vec], positions: np.ndarray, lanes: int) -> Vec:
    """The lanes at some positions of vectors laid end to end, one register at a time."""
    width, registers = vectors[0].lanes, []
    for start in range(0, len(positions), min(width, lanes)):
        part = positions[start : start + min(width, lanes)]
        first, last = part[0] // width, part[-1] // width
        picks = (part - first * width).tolist()
        registers.append(concatenate(vectors[first : last + 1]).shuffle(picks).part(0, min(width, lanes)))
    return concatenate(registers).part(0, lanes)
