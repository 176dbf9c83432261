"""How large a model may be. Each limit lies well above real models, and is checked before memory is spent on it."""

import math
from collections.abc import Sequence

MAX_RANK = 24
MAX_WORKING_RANK = 2 * MAX_RANK + 8
"""Inside an operator, windows and blocks take a second axis for each axis. NumPy has room for 64."""
MAX_ELEMENTS = 2**31 - 1
"""Of any array in memory. So an int32 holds each offset within it, and a uint32 numbers the items of its kernel."""
MAX_WINDOW_ELEMENTS = 2**40
"""Of the overlapping windows that a convolution or pool reads, which take no memory."""
MAX_ARENA_BYTES = 2**36

MAX_SUBGRAPHS = 2**16
MAX_OPERATORS = 2**18
MAX_TENSORS = 2**20
"""Operators and tensors are counted for each subgraph."""
MAX_NESTING = 16
"""How deep subgraphs may call each other."""
MAX_PARTS = 2**14
"""How many inputs or outputs one operator may have, and how many pieces it may cut a tensor into."""
MAX_LIST_ITEMS = 2**18
"""Of a TensorList whose items are handled one by one."""


def max_bytes_read(file_size: int) -> int:
    """Offsets may lead to the same data many times. Each time counts."""
    return 2**16 + 16 * file_size


def max_inlined_operators(stored: int) -> int:
    """Each call of a subgraph is compiled in place, so calls within calls multiply its operators."""
    return min(5_000 + 100 * stored, 4 * MAX_OPERATORS)


def max_folding_work(file_size: int) -> int:
    """How many elements may be computed from constants while a graph is built. The rest is left for the run."""
    return 2**25 + 64 * file_size


def check_count(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise ValueError(f"{count} {what} exceed litejit's limit of {limit}")


def check_shape(shape: Sequence[int], max_rank: int = MAX_RANK, max_elements: int = MAX_ELEMENTS) -> None:
    """An empty array's other dimensions count too, since its strides are made of them."""
    check_count("dimensions", len(shape), max_rank)
    if math.prod(filter(None, shape)) > max_elements:
        raise ValueError(f"shape {list(shape)} is too large: it has more than {max_elements} elements")
