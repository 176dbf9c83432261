"""Loops and conditions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np

from litejit.codegen.language.function import current
from litejit.codegen.language.vector import Vec, constant

Index: TypeAlias = Vec | int
"""A 64-bit scalar, or a number that is known while the kernel is written."""


def arguments(count: int) -> list[Vec]:
    return [Vec(np.int64, 0, f"%p{position}") for position in range(count)]


def as_scalar(index: Index) -> Vec:
    return index if isinstance(index, Vec) else constant(index, np.int64)


@contextmanager
def _repeat(initial: Sequence[Vec]) -> Iterator[tuple[list[Vec], Callable[[Vec, Sequence[Vec]], list[Vec]]]]:
    """A loop that runs at least once. Yields the carried values, and the function that ends the body."""
    function = current()
    before, top, after = function.block, function.fresh(), function.fresh()
    with function.scope(may_be_skipped=False) as lines:
        function.write(f"br label %{top}")
        function.begin_block(top)
        carried = [Vec(x.dtype, x.lanes, f"%{function.fresh()}", function.level) for x in initial]

        def finish(again: Vec, following: Sequence[Vec]) -> list[Vec]:
            lines[2:2] = [
                f"{x.name} = phi {x.type} [{first.name}, %{before}], [{then.name}, %{function.block}]"
                for x, first, then in zip(carried, initial, following, strict=True)
            ]
            function.write(f"br {again}, label %{top}, label %{after}")
            function.begin_block(after)
            return [Vec(x.dtype, x.lanes, x.name, function.level - 1) for x in following]

        yield carried, finish


@contextmanager
def loop(start: Index, stop: Index) -> Iterator[Index]:
    """Counts through a range that is not empty."""
    if isinstance(start, int) and stop == start + 1:
        yield start
        return
    with _repeat([as_scalar(start)]) as ((index,), finish):
        yield index
        finish(index + 1 < stop, [index + 1])


def accumulate(
    count: int, initial: Sequence[Vec], step: Callable[[Index, Sequence[Vec]], Sequence[Vec]], unroll: int = 1
) -> Sequence[Vec]:
    """`for i in range(count): values = step(i, values)`, with `unroll` steps in each round."""
    values, rounds = initial, count // unroll if count >= 2 * unroll else 0
    if rounds:
        with _repeat([as_scalar(0), *initial]) as ((index, *values), finish):
            for ahead in range(unroll):
                values = step(index + ahead, values)
            _, *values = finish(index + unroll < rounds * unroll, [index + unroll, *values])
    for position in range(rounds * unroll, count):
        values = step(position, values)
    return values


def repeat(initial: Sequence[Vec], step: Callable[..., tuple[Vec, Sequence[Vec]]]) -> Sequence[Vec]:
    """`again, values = step(*values)`, until `again` is false."""
    with _repeat(initial) as (values, finish):
        return finish(*step(*values))


@contextmanager
def when(condition: Vec) -> Iterator[None]:
    function = current()
    body, after = function.fresh(), function.fresh()
    with function.scope(may_be_skipped=True):
        function.write(f"br {condition}, label %{body}, label %{after}")
        function.begin_block(body)
        yield
        function.write(f"br label %{after}")
        function.begin_block(after)
