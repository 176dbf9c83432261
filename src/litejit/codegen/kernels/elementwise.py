"""Formulas without a core: arithmetic, copies, fills, gathers and scatters."""

import math
from collections.abc import Sequence

import numpy as np

from litejit.codegen.kernels.formula import Formula, operate
from litejit.codegen.kernels.frame import Frame, Place, grid, tile_counts, tile_origin
from litejit.codegen.kernels.lanes import transpose
from litejit.codegen.language import Index, Vec, loop
from litejit.graph.layout import Shape
from litejit.graph.scalar import Expr, walk
from litejit.passes.machine import Machine, ceil_div

LONG_FORMULA = 10


def elementwise(frame: Frame) -> None:
    formula, shape = frame.kernel.formula, frame.kernel.shape
    if crossed := _crossed_loads(frame):
        _transposing(frame, *crossed)
        return
    lanes, parts = vector_lanes(formula, frame.machine), walk(formula)
    tile = choose_tile(shape, lanes, vectors=4 if len(parts) < 8 else 2 if len(parts) < 20 else 1)
    by_rows = any(part.op == "gather" for part in parts) and tile[-1] >= 4
    with frame.items(tile_counts(shape, tile)) as index:
        origin, steps = tile_origin(index, shape, tile), grid(tile)
        for row in np.split(steps, len(steps) // tile[-1] if by_rows else 1):
            for place in Place.covering(origin, row, lanes):
                frame.store(place, Formula(frame, place)(formula))


def scatter(frame: Frame) -> None:
    """One item, in row-major order. Vectors never overlap, so that each update is applied once."""
    formula, (*outer, extent) = frame.kernel.formula, frame.kernel.shape
    (updates, moves), combiner = formula.args, formula.detail
    is_run = frame.operands[0].strides[-1] == 1 and not frame.operands[moves.detail].strides[-1]
    widest = vector_lanes(updates, frame.machine) if is_run else 1

    def update(origin: Sequence[Index], lanes: int, vectors: int) -> None:
        start = frame.pointer(0, origin) + frame.pointer(moves.detail, origin).load().convert(np.int64)
        for number, place in enumerate(Place.covering(origin, grid((*[1] * len(outer), lanes * vectors)), lanes)):
            destination, new = start + number * lanes, Formula(frame, place)(updates)
            destination.store(operate(frame.target, combiner, destination.reload(lanes), new) if combiner else new)

    with frame.items(outer, shared=False) as index:
        done, size = 0, 4 * widest if is_run else 1
        while done < extent:
            if count := (extent - done) // size:
                with loop(0, count) as number:
                    update([*index, number * size + done], min(size, widest), ceil_div(size, widest))
            done, size = done + count * size, size // 2


def vector_lanes(formula: Expr, machine: Machine) -> int:
    """Enough lanes to fill a register with the narrowest type that is computed.

    A long formula takes several registers at a time, so that the CPU has work while each step waits for the last.
    """
    parts = walk(formula)
    sizes = [part.dtype.itemsize for part in parts if part.dtype.kind != "b" or part.op == "load"]
    is_long = sum(part.dtype.kind == "f" and bool(part.args) for part in parts) >= LONG_FORMULA
    narrowest = machine.vector_bytes // min([formula.dtype.itemsize, *sizes])
    return max(narrowest, machine.lanes * (4 if machine.registers > 16 else 2) * is_long)


def choose_tile(shape: Shape, lanes: int, vectors: int) -> Shape:
    """A block of about so many vectors, taken from the last axes, that covers the shape with little overlap."""
    tile, room = list[int](), lanes * vectors
    for extent in reversed(shape):
        inner = math.prod(tile)
        sizes = range(1, min(extent, max(room // inner, 1)) + 1)
        tile.append(min(sizes, key=lambda size: ceil_div(extent, size) * (_vector_cost(size * inner, lanes) + 0.3)))
        room = room if tile[-1] == extent else 0
    return tuple(reversed(tile))


def _vector_cost(elements: int, lanes: int) -> float:
    whole, rest = divmod(elements, lanes)
    return whole + (0 if not rest else 1 if rest.bit_count() == 1 else 1.5)


def _crossed_loads(frame: Frame) -> tuple[list[Expr], int, int] | None:
    """The loads that are contiguous along another axis than the output, that axis, and the side of a square tile."""
    formula, shape = frame.kernel.formula, frame.kernel.shape
    loads = [part for part in walk(formula) if part.op == "load" and abs(frame.operands[part.detail].strides[-1]) > 4]
    for axis in range(len(shape) - 1):
        crossed = [load for load in loads if frame.operands[load.detail].strides[axis] == 1]
        most = min(shape[axis], shape[-1], 16, frame.machine.vector_bytes // formula.dtype.itemsize)
        if crossed and most >= 4:
            return crossed, axis, 1 << most.bit_length() - 1
    return None


def _transposing(frame: Frame, crossed: Sequence[Expr], axis: int, side: int) -> None:
    formula, shape = frame.kernel.formula, frame.kernel.shape
    tile = tuple(side if each in (axis, len(shape) - 1) else 1 for each in range(len(shape)))
    square = grid(tile).reshape(side, side, -1)

    def rows_of(load: Expr, origin: Sequence[Index]) -> Sequence[Vec]:
        return transpose([frame.load(load.detail, Place(origin, column, side)) for column in square.swapaxes(0, 1)])

    with frame.items(tile_counts(shape, tile)) as index:
        origin = tile_origin(index, shape, tile)
        rows = {load: rows_of(load, origin) for load in crossed}
        for number, steps in enumerate(square):
            place = Place(origin, steps, side)
            frame.store(place, Formula(frame, place, {load: rows[load][number] for load in crossed})(formula))
