"""Lays out all the memory that an exported model writes, in one block that the caller owns."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from litejit.evaluate.arrays import OVERREAD
from litejit.graph.nodes import Type
from litejit.passes.memory import aligned
from litejit.runtime.program import ARENA, FIRST_ARRAY, Program


class Arena(NamedTuple):
    size: int
    starts: dict[int, int]
    """Where each of the program's spaces begins, other than the constants."""
    fills: list[tuple[range, int]]
    """The byte that each stretch holds before the first call. Later ones overwrite earlier ones."""


def lay_out(program: Program, arrays: Sequence[Type]) -> Arena:
    """`arrays` are the inputs and then the outputs."""
    variables = [program.outline.variables[key] for key in program.variable_keys]
    types = [*arrays, *(Type(x.shape, x.dtype) for x in variables)]
    sizes = [program.arena_size, *(math.prod(shape) * dtype.itemsize for shape, dtype in types)]
    edges = list(itertools.accumulate(map(aligned, [*sizes, OVERREAD]), initial=0))
    stretches = list(itertools.starmap(range, itertools.pairwise(edges)))
    held = zip(stretches[1 + len(arrays) :], variables, strict=False)
    # Only int8 variables start at anything but zero.
    fills = [(stretch, variable.fill % 256) for stretch, variable in held if stretch and variable.fill]
    starts = {ARENA: 0, **dict(enumerate(edges[1 : len(sizes)], FIRST_ARRAY))}
    return Arena(edges[-1], starts, [(range(edges[-1]), 0), *fills])
