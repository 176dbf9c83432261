"""A cost model of the product kernel, which chooses how weights are packed and how registers are tiled.

A step multiplies one broadcast piece of each row by one register of each weight panel. A core is
taken to do two multiply-adds and two loads in a cycle, and a multiply-add to take four cycles.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

from litejit.passes.machine import L1_BYTES, Machine, ceil_div

LATENCY = 4


class Tile(NamedTuple):
    cycles: float
    height: int
    width: int
    panels: int


@functools.lru_cache(maxsize=1024)
def best_tile(
    machine: Machine, height: int, width: int, panels: int, steps: int, integers: bool, unit: int = 1
) -> Tile:
    """The tile of rows and panels that covers a height x width grid of rows in the fewest cycles.

    Its panels are a multiple of `unit`, if there are so many.
    """
    spare = 2 if integers and not machine.multiplies_bytes else 1

    def cycles(rows: int, block: int) -> float:
        weight_load = 1.0 if block * steps * machine.vector_bytes <= L1_BYTES * 0.8 else 2.5
        step = max(rows * block / 2, (rows + block * weight_load) / 1.95, LATENCY) + (rows + block * weight_load) / 16
        # Bytes are narrowed four registers at a time. A small tile's epilogue overlaps the next tile's products.
        finished = ceil_div(rows * block, 4) * 4 if integers else rows * block
        return steps * step + (2 if rows * block <= 16 else 3) * finished + 6 if block else 0

    candidates = []
    for block in range(min(unit, panels), min(panels, 12) + 1, unit):
        most = max((machine.registers - spare - block) // block, 1)
        whole, rest = divmod(panels, block)
        for tile_width in range(1, min(most, width) + 1):
            for tile_height in range(1, min(most // tile_width, height) + 1):
                rows, count = tile_height * tile_width, ceil_div(height, tile_height) * ceil_div(width, tile_width)
                total = count * (whole * cycles(rows, block) + cycles(rows, rest))
                # A second copy of the loop for the remaining panels must earn its compile time.
                total *= (1.02 if rest else 1) * (1.01 if tile_height > 1 else 1)
                candidates.append(Tile(total, tile_height, tile_width, block))
    return min(candidates)


def best_split(
    machine: Machine, rows: int, channels: int, runs: int, run: int, group: int, packing: bool, in_place: int | None
) -> int:
    """How many lanes share a channel, each summing its own part of the depth.

    More than one fills the lanes when there are few channels, at the cost of adding the parts up.
    With `packing` the weights are packed in every run, unless the split is the one `in_place`.
    """
    packing_cycles = 4 * packing * channels * runs * run / group / machine.lanes
    options = _splits(machine, rows, channels, runs, run, group)
    return min((cycles + packing_cycles * (split != in_place), split) for cycles, split in options)[1]


def contract_cycles(machine: Machine, rows: int, channels: int, runs: int, run: int, group: int) -> float:
    """For constant weights, which come from beyond the core's own caches while it multiplies."""
    reading = channels * runs * run * 4 / group / machine.far_bytes
    return math.hypot(min(_splits(machine, rows, channels, runs, run, group))[0], reading)


def _splits(machine: Machine, rows: int, channels: int, runs: int, run: int, group: int) -> Iterator[tuple[float, int]]:
    for split in (1 << power for power in range(machine.lanes.bit_length())):
        panels, steps = ceil_div(channels * split, machine.lanes), runs * ceil_div(run, split * group)
        width = ceil_div(min(rows, 420), machine.rows_at_once(split, group))
        tile = best_tile(machine, 1, width, panels, steps, group > 1)
        finishing = -0.5 * panels * max(1 - 2 / split, 0)
        yield tile.cycles * rows / min(rows, 420) + rows * finishing + (split > 1) * 0.06 * tile.cycles, split
