"""Formulas around a reduction: sums, extremes and pooling."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from litejit.codegen.kernels.elementwise import choose_tile, vector_lanes
from litejit.codegen.kernels.formula import Formula, operate
from litejit.codegen.kernels.frame import Frame, Place, grid, tile_counts, tile_origin
from litejit.codegen.kernels.lanes import fold
from litejit.codegen.language import Index, Vec, accumulate, concatenate, constant, select
from litejit.evaluate import identity_of
from litejit.graph.layout import Shape
from litejit.graph.scalar import BOOL, Expr, walk
from litejit.passes.machine import power_of_two_above

Step = Callable[[list[Index], Sequence[Vec]], Sequence[Vec]]
UNROLLED_STEPS = 9


def reduction(frame: Frame, core: Expr) -> None:
    """Vectors run along the reduced axis if the input is contiguous that way, and else across the results."""
    _, depth = core.detail
    loads = [frame.operands[part.detail] for part in walk(core) if part.op in ("load", "gather")]

    def cost(axis: int) -> int:
        return sum(min(abs(load.strides[axis]), 16) for load in loads if load.strides[axis] not in (0, 1))

    across = cost(-len(depth) - 1)
    is_narrow = frame.kernel.shape[-1] < min(depth[-1], frame.machine.lanes) and cost(-1) <= across
    along = depth[-1] >= 4 and (cost(-1) < across or is_narrow or math.prod(frame.kernel.shape) == 1)
    (_along if along else _across)(frame, core)


def over_grid(counts: Sequence[int], initial: Sequence[Vec], step: Step, unrolled: int) -> Sequence[Vec]:
    """Accumulates over every index of a grid. Inner axes of at most `unrolled` steps in all are written out."""

    def nest(index: list[Index], values: Sequence[Vec]) -> Sequence[Vec]:
        if len(index) == len(counts):
            return step(index, values)
        count, inner = counts[len(index)], math.prod(counts[len(index) + 1 :])
        unroll = max(min(count, unrolled // max(inner, 1)), 1)
        unroll = (
            unroll
            if unroll == count
            else max(n for n in range(1, unroll + 1) if n == 1 or count % n == 0 or count > 8 * n)
        )
        return accumulate(count, values, lambda i, carried: nest([*index, i], carried), unroll)

    return nest([], initial)


def _across(frame: Frame, core: Expr) -> None:
    (element,), (combiner, depth), shape = core.args, core.detail, frame.kernel.shape
    lanes = vector_lanes(frame.kernel.formula, frame.machine)
    registers_each = max(lanes * core.dtype.itemsize // frame.machine.vector_bytes, 1)
    tile = choose_tile(shape, lanes, vectors=max((4 if math.prod(depth) <= UNROLLED_STEPS else 8) // registers_each, 1))
    with frame.items(tile_counts(shape, tile)) as index:
        origin = tile_origin(index, shape, tile)
        places = Place.covering(origin, grid(tile), lanes)
        start = [_identity(core, place.lanes) for place in places]

        def step(inner: list[Index], totals: Sequence[Vec]) -> list[Vec]:
            values = (Formula(frame, Place([*origin, *inner], place.steps, place.lanes))(element) for place in places)
            return [
                value if total is first else operate(frame.target, combiner, total, value)
                for first, total, value in zip(start, totals, values, strict=True)
            ]

        unrolled = UNROLLED_STEPS if math.prod(depth) <= UNROLLED_STEPS else 1
        for place, total in zip(places, over_grid(depth, start, step, unrolled), strict=True):
            finish(frame, core, place, total)


def _along(frame: Frame, core: Expr) -> None:
    (element,), (combiner, depth), shape = core.args, core.detail, frame.kernel.shape
    width = frame.machine.vector_bytes // core.dtype.itemsize
    combine = functools.partial(operate, frame.target, combiner)
    *slow, run = depth
    lanes = min(vector_lanes(element, frame.machine), power_of_two_above(run))
    most_rows = (16 if run <= 2 * lanes else 8) // max(lanes // width, len(walk(element)) // 12, 1)
    rows = 1 << max(min(shape[-1], most_rows), 1).bit_length() - 1
    tile: Shape = (1,) * (len(shape) - 1) + (rows,)
    if rows == shape[-1] and len(shape) > 1:
        tile = (*tile[:-2], 1 << max(min(shape[-2], most_rows // rows), 1).bit_length() - 1, rows)
        rows = math.prod(tile)
    while rows * lanes < 4 * width and 2 * lanes <= run:  # Several sums hide the latency of each.
        lanes *= 2
    whole, rest = divmod(run, lanes)
    with frame.items(tile_counts(shape, tile)) as index:
        origin = tile_origin(index, shape, tile)

        def add_chunk(inner: list[Index], count: int, totals: Sequence[Vec]) -> list[Vec]:
            steps = grid(tile + (1,) * len(slow) + (count,)).reshape(rows, count, -1)
            values = [Formula(frame, Place([*origin, *inner], row, lanes))(element) for row in steps]
            if count < lanes:
                used = constant(np.arange(lanes) < count, BOOL)
                values = [select(used, value, _identity(core, lanes)) for value in values]
            return [combine(total, value) for total, value in zip(totals, values, strict=True)]

        def add_run(outer: list[Index], totals: Sequence[Vec]) -> Sequence[Vec]:
            totals = accumulate(whole, totals, lambda i, carried: add_chunk([*outer, i * lanes], lanes, carried))
            return add_chunk([*outer, whole * lanes], rest, totals) if rest else totals

        totals = over_grid(slow, [_identity(core, lanes)] * rows, add_run, 1)
        finish(
            frame, core, Place(origin, grid(tile), rows), concatenate(fold(totals, lanes, combine, width)).part(0, rows)
        )


def finish(frame: Frame, core: Expr, place: Place, result: Vec) -> None:
    """Stores the kernel's formula, given its core's result."""
    frame.store(place, Formula(frame, place, {core: result})(frame.kernel.formula))


def _identity(core: Expr, lanes: int) -> Vec:
    return constant(identity_of(core.detail[0], core.dtype), core.dtype, lanes)
