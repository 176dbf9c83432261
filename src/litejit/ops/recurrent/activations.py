"""Tables of the functions that integer recurrent operators apply to their sums."""

from collections.abc import Callable
from functools import cache

import numpy as np

from litejit.evaluate import evaluate_formula
from litejit.graph import scalar
from litejit.graph.scalar import Array, Expr


def look_up(function: Callable[[Expr, int], Expr], x: Expr, integer_bits: int) -> Expr:
    """`function(x, integer_bits)` of an int16, from a table: steps wait on each other, and the formulas are deep."""
    return scalar.lookup(_table(function, integer_bits), x.cast(np.int32) + 2**15)


@cache
def _table(function: Callable[[Expr, int], Expr], integer_bits: int) -> Array:
    every_input = np.arange(-(2**15), 2**15, dtype=np.int16)
    return evaluate_formula(function(scalar.argument(0, np.int16), integer_bits), [every_input])
