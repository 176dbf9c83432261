"""Loads and stores vectors whose lanes lie anywhere, given each lane's offset from a pointer.

A load may read up to a register beyond its last element. A store writes only its own elements.
"""

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from litejit.codegen.language import Pointer, Vec, concatenate
from litejit.codegen.language.vector import UNUSED
from litejit.passes.machine import power_of_two_above

Offsets: TypeAlias = tuple[int | None, ...]
"""None marks a lane that is not used. The first lane is always used."""


def load_lanes(pointer: Pointer, offsets: Offsets, register_bytes: int) -> Vec:
    width = register_bytes // pointer.dtype.itemsize
    if len(offsets) > width:
        pieces = (offsets[start : start + width] for start in range(0, len(offsets), width))
        return concatenate(
            [load_lanes(pointer, piece, register_bytes) for piece in pieces if piece[0] is not None]
        ).part(0, len(offsets))
    first = offsets[0] or 0
    relative = tuple(None if offset is None else offset - first for offset in offsets)
    size, starts, picks = _cover(relative, width)
    if (
        len(starts) == 1
        and size * pointer.dtype.itemsize in (2, 4, 8)
        and pointer.dtype.kind != "b"
        and _repeats(picks, size)
    ):
        word = (pointer + first).to(f"i{size * pointer.dtype.itemsize}").load(1)
        return word.shuffle([0] * (len(offsets) // size)).reinterpret(pointer.dtype)
    return concatenate([(pointer + (first + start)).load(size) for start in starts]).shuffle(picks)


def _repeats(picks: Sequence[int], period: int) -> bool:
    return 1 < period < len(picks) and all(pick in (lane % period, UNUSED) for lane, pick in enumerate(picks))


@functools.lru_cache(maxsize=4096)
def _cover(offsets: Offsets, width: int) -> tuple[int, list[int], list[int]]:
    """The cheapest equal windows that hold the offsets: their size, their starts, and where each lane then is."""
    wanted = sorted({offset for offset in offsets if offset is not None})
    options = []
    for size in (1 << power for power in range(width.bit_length())):
        start_of, start = {}, wanted[0]
        for offset in wanted:
            start = start_of[offset] = start if offset < start + size else offset
        starts = list(dict.fromkeys(start_of[offset] for offset in offsets if offset is not None))
        position = {start: index * size - start for index, start in enumerate(starts)}
        picks = [UNUSED if offset is None else position[start_of[offset]] + offset for offset in offsets]
        in_order = all(pick in (lane, UNUSED) for lane, pick in enumerate(picks))
        options.append((len(starts) + (0 if in_order else 0.5 + len(starts) * size / width), size, starts, picks))
    return min(options)[1:]


def store_lanes(pointer: Pointer, offsets: Offsets, vector: Vec) -> None:
    for start, lanes in _runs(offsets):
        (pointer + start).store(vector.shuffle(lanes))


@functools.lru_cache(maxsize=4096)
def _runs(offsets: Offsets) -> list[tuple[int, list[int]]]:
    """Each stretch of consecutive offsets, in pieces whose sizes are powers of two: its start and its lanes."""
    runs: list[tuple[int, list[int]]] = []
    for offset, lane in sorted((offset, lane) for lane, offset in enumerate(offsets) if offset is not None):
        if runs and offset == runs[-1][0] + len(runs[-1][1]):
            runs[-1][1].append(lane)
        else:
            runs.append((offset, [lane]))
    pieces = []
    for start, lanes in runs:
        size = power_of_two_above(len(lanes) + 1) // 2
        pieces.append((start, lanes[:size]))
        if rest := len(lanes) - size:  # The second piece may overlap the first.
            size = power_of_two_above(rest)
            pieces.append((start + len(lanes) - size, lanes[-size:]))
    return pieces


def zip_halves(a: Vec, b: Vec, unit: int, span: int) -> tuple[Vec, Vec]:
    """Interleaves `unit` lanes at a time from the lower halves, and from the upper halves, of each `span` lanes."""
    lanes = np.arange(2 * a.lanes).reshape(2, -1, 2, span // 2 // unit, unit)
    low, high = lanes.transpose(2, 1, 3, 0, 4).reshape(2, -1).tolist()
    return a.shuffle(low, b), a.shuffle(high, b)


def transpose(rows: Sequence[Vec]) -> Sequence[Vec]:
    """The columns of a square matrix, in log2(size) rounds of interleaving."""
    size = len(rows)
    for _ in range(size.bit_length() - 1):
        rows = [half for i in range(size // 2) for half in zip_halves(rows[i], rows[i + size // 2], 1, size)]
    return rows


def fold(vectors: Sequence[Vec], group: int, combine: Callable[[Vec, Vec], Vec], width: int) -> list[Vec]:
    """Combines each `group` neighbouring lanes into one. The results are in order, in vectors of at most `width`."""
    parts = list(vectors)
    while group > 1:
        size = parts[0].lanes
        if group == size and (size > width or len(parts) == 1):
            parts = [combine(*part.split(size // 2)) for part in parts]
        elif len(parts) == 1:
            parts = [combine(*(parts[0].shuffle(range(first, size, 2)) for first in (0, 1)))]
        else:
            pairs = zip(parts[::2], [*parts[1::2], parts[-1]], strict=False)
            parts = [combine(*(a.shuffle(range(first, 2 * size, 2), b) for first in (0, 1))) for a, b in pairs]
        group //= 2
    return parts
