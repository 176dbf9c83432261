"""Where the elements of an array lie in a flat sequence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

Shape: TypeAlias = tuple[int, ...]


class Layout(NamedTuple):
    """Element `index` lies at `offset + sum(index * strides)`, counted in elements."""

    shape: Shape
    strides: tuple[int, ...]
    offset: int = 0

    @staticmethod
    def dense(shape: Sequence[int]) -> Layout:
        strides, step = [], 1
        for extent in reversed(shape):
            strides.append(step)
            step *= extent
        return Layout(tuple(shape), tuple(reversed(strides)))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        return all(stride == 1 for _, stride in self.runs())

    def reach(self) -> tuple[int, int]:
        """The lowest and highest position of an element."""
        spans = [(extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True)]
        return self.offset + sum(min(span, 0) for span in spans), self.offset + sum(max(span, 0) for span in spans)

    def runs(self) -> list[tuple[int, int]]:
        """The same elements in the same order as the fewest (extent, stride) axes."""
        runs: list[tuple[int, int]] = []
        for extent, stride in zip(self.shape, self.strides, strict=True):
            if runs and extent != 1 and runs[-1][1] == extent * stride:
                runs[-1] = runs[-1][0] * extent, stride
            elif extent != 1:
                runs.append((extent, stride))
        return runs

    def transposed(self, axes: Sequence[int]) -> Layout:
        return Layout(tuple(self.shape[a] for a in axes), tuple(self.strides[a] for a in axes), self.offset)

    def sliced(self, slices: Sequence[slice]) -> Layout:
        """Slices the leading axes as Python does."""
        shape, strides, offset = list(self.shape), list(self.strides), self.offset
        for axis, part in enumerate(slices):
            indices = range(shape[axis])[part]
            offset += indices.start * strides[axis] if indices else 0
            shape[axis], strides[axis] = len(indices), strides[axis] * indices.step
        return Layout(tuple(shape), tuple(strides), offset)

    def broadcast(self, shape: Shape) -> Layout:
        added = len(shape) - len(self.shape)
        if added < 0 or any(own not in (1, new) for own, new in zip(self.shape, shape[added:], strict=True)):
            raise ValueError(f"shape {list(self.shape)} cannot be broadcast to {list(shape)}")
        kept = (stride if extent != 1 else 0 for extent, stride in zip(self.shape, self.strides, strict=True))
        return Layout(shape, (0,) * added + tuple(kept), self.offset)

    def compose(self, view: Layout) -> Layout | None:
        """Where a view of this array's row-major elements lies, or None if no strides describe that."""
        runs = self.runs()
        if len(runs) <= 1 or view.size == 0:
            step = runs[0][1] if runs else 0
            strides = (s * step if n != 1 else 0 for n, s in zip(view.shape, view.strides, strict=True))
            return Layout(view.shape, tuple(strides), self.offset + view.offset * step)
        units = Layout.dense([extent for extent, _ in runs]).strides

        def digits(position: int) -> list[int]:
            return [position // unit % extent for unit, (extent, _) in zip(units, runs, strict=True)]

        first = digits(view.offset)
        steps = [
            [after - before for before, after in zip(first, digits(view.offset + stride * (extent > 1)), strict=True)]
            for extent, stride in zip(view.shape, view.strides, strict=True)
        ]
        for run, (extent, _) in enumerate(runs):
            low, high = Layout(view.shape, tuple(step[run] for step in steps), first[run]).reach()
            if low < 0 or high >= extent:
                return None

        def position(index: list[int]) -> int:
            return sum(digit * stride for digit, (_, stride) in zip(index, runs, strict=True))

        return Layout(view.shape, tuple(map(position, steps)), self.offset + position(first))


def broadcast_shapes(*shapes: Shape) -> Shape:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, extent in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                raise ValueError(f"shapes {' and '.join(str(list(s)) for s in shapes)} cannot be broadcast together")
    return tuple(result)
