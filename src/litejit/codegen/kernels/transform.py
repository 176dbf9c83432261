"""Winograd's transforms. A vector holds one element of a square for several channels, or for several squares."""

import numpy as np

from litejit.codegen.kernels.elementwise import choose_tile, vector_lanes
from litejit.codegen.kernels.formula import Formula
from litejit.codegen.kernels.frame import Frame, Place, grid, tile_counts, tile_origin
from litejit.codegen.kernels.reduction import finish
from litejit.codegen.language import Vec, concatenate
from litejit.graph.scalar import Expr, argument


def transform(frame: Frame, core: Expr) -> None:
    (load,), formulas, shape = core.args, core.detail, frame.kernel.shape
    side, lanes = frame.operands[load.detail].shape[2], frame.machine.vector_bytes // core.dtype.itemsize
    squares, channels = choose_tile((shape[3], shape[5]), lanes, vectors=1)
    tile = (1, 1, shape[2], squares, shape[4], channels)
    with frame.items(tile_counts(shape, tile)) as index:
        origin = tile_origin(index, shape, tile)
        (corner,) = Place.covering(origin, grid((1, 1, 1, squares, 1, channels)), lanes)

        def at(row: int, column: int) -> Place:
            return Place(origin, corner.steps + (0, 0, row, 0, column, 0), corner.lanes)

        def of_line(line: list[Vec]) -> list[Vec]:
            given = {argument(position, core.dtype): x.convert(core.dtype) for position, x in enumerate(line)}
            return list(map(Formula(frame, corner, given), formulas))

        columns = [of_line([frame.load(load.detail, at(row, column)) for row in range(side)]) for column in range(side)]
        # Results that end as bytes are narrowed several vectors at a time.
        is_full = len(corner.steps) == corner.lanes
        together = (
            min(vector_lanes(frame.kernel.formula, frame.machine) // lanes, 4) if is_full and side > shape[2] else 1
        )
        for row in range(len(formulas)):
            results = of_line([column[row] for column in columns])
            for first in range(0, len(results), together):
                joined = results[first : first + together]
                steps = np.concatenate([at(row, first + ahead).steps for ahead in range(len(joined))])
                finish(frame, core, Place(origin, steps, len(joined) * corner.lanes), concatenate(joined))
