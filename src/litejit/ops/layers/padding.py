"""The margins that a sliding window needs."""

from collections.abc import Sequence
from typing import TypeAlias

from litejit.graph.layout import Shape
from litejit.graph.nodes import Value, require

Margins: TypeAlias = Sequence[tuple[int, int]]
"""The elements to add before and after each axis."""


def require_rank(x: Value, rank: int, name: str) -> None:
    require(x.rank == rank, f"the {name} must have rank {rank}, not shape {list(x.shape)}")


def window_margins(
    padding: str, shape: Shape, sizes: Sequence[int], steps: Sequence[int], dilations: Sequence[int]
) -> Margins:
    """The margins of [batch, *space, channels] for "SAME" or "VALID" padding. An odd element goes after."""
    require(padding in ("SAME", "VALID"), f"padding {padding} is not known")
    for name, values in ("window size", sizes), ("strides", steps), ("dilations", dilations):
        require(min(values) > 0, f"the {name} must be positive, not {list(values)}")
    margins = []
    for extent, size, step, dilation in zip(shape[1:-1], sizes, steps, dilations, strict=True):
        last_start = (extent - 1) // step * step
        total = max(last_start + (size - 1) * dilation + 1 - extent, 0) if padding == "SAME" else 0
        margins.append((total // 2, total - total // 2))
    return [(0, 0), *margins, (0, 0)]
