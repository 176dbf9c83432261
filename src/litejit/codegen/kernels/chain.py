"""A kernel that calls other kernels in turn, on one band after another. Its items are the bands."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from litejit.codegen.language import Pointer, arguments, loop
from litejit.codegen.language.memory import call_kernel, local
from litejit.codegen.language.structure import as_scalar


class Link(NamedTuple):
    symbol: str
    items: int
    operands: tuple[tuple[int, bool], ...]
    """The bytes from one band's operand to the next, and whether a band may reuse the memory of the one before."""


def chain(links: Sequence[Link]) -> None:
    addresses, begin, end = arguments(3)
    given, moved = Pointer.at(addresses, np.int64), local(np.int64, max(len(link.operands) for link in links))
    with loop(begin, end) as band:
        for symbol, items, operands in links:
            for position, (advance, is_reused) in enumerate(operands):
                (moved + position).store(
                    (given + position).load(hoist=False) + (begin if is_reused else band) * advance
                )
            call_kernel(symbol, moved, as_scalar(0), as_scalar(items))
            given += len(operands)
