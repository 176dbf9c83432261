"""Packs buffers with known sizes and lifetimes into one arena."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

ALIGNMENT = 64
CROWD = 1024
"""Among more buffers than this, a search for a gap would make packing quadratic. The next goes on top."""


class Buffer(NamedTuple):
    size: int
    first: int
    last: int
    """The buffer is in use from step `first` to step `last`, inclusive."""


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def pack(buffers: Sequence[Buffer]) -> tuple[list[int], int]:
    """Each buffer's offset, and the arena's size. The largest goes first, each into the lowest gap that holds it."""
    offsets = [0] * len(buffers)
    in_use: dict[int, list[tuple[int, int, Buffer]]] = {}
    """The extents of the placed buffers, sorted, for each stretch of 64 steps that they touch."""
    tops: dict[int, int] = {}
    for index in sorted(range(len(buffers)), key=lambda index: -buffers[index].size):
        buffer = buffers[index]
        stretches, offset = range(buffer.first // 64, buffer.last // 64 + 1), 0
        neighbours = [in_use.get(stretch, []) for stretch in stretches]
        if sum(map(len, neighbours)) > CROWD:
            offset, neighbours = max(tops.get(stretch, 0) for stretch in stretches), []
        for start, end, other in sorted(extent for extents in neighbours for extent in extents):
            if other.first <= buffer.last and buffer.first <= other.last:
                if offset + buffer.size <= start:
                    break
                offset = max(offset, end)
        offsets[index] = offset
        for stretch in stretches:
            tops[stretch] = max(tops.get(stretch, 0), offset + aligned(buffer.size))
            if len(extents := in_use.setdefault(stretch, [])) <= CROWD:
                bisect.insort(extents, (offset, offset + aligned(buffer.size), buffer))
    return offsets, max((offset + aligned(b.size) for offset, b in zip(offsets, buffers, strict=True)), default=0)
