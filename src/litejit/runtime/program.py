"""A compiled stage as plain data: all that a warm start needs."""

from __future__ import annotations

import hashlib
import weakref
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from litejit.evaluate.arrays import guard_mode
from litejit.graph.layout import Layout, Shape
from litejit.graph.nodes import Type, Value, Variable
from litejit.graph.scalar import DType
from litejit.native import cache

ARENA, CONSTANTS, WEIGHTS, FIRST_ARRAY = range(4)
"""The spaces that operands lie in. After these come an array for each input, output and variable, then the others."""


class Region(NamedTuple):
    """An array in a space. `start` counts bytes."""

    space: int
    start: int
    dtype: DType
    layout: Layout


class Step(NamedTuple):
    """A kernel call, a call of Python, or a jump. Steps refer to each other by position."""

    following: int
    origin: str = ""
    symbol: str | None = None
    operands: tuple[tuple[int, int], ...] = ()
    """The space and first byte of each operand of the kernel."""
    items: int = 0
    cycles: float = 0
    macs: int = 0
    element_size: int = 0
    shape: Shape = ()
    flag: tuple[int, int] | None = None
    if_clear: int = 0
    """With a flag, the step that comes instead of `following` when the flag is false."""
    python: int | None = None
    """The position of a call among the program's calls of Python."""


class PythonStep(NamedTuple):
    function: int | str
    inputs: list[Region]
    outputs: list[Region]
    message: str


@dataclass(frozen=True)
class Outline:
    """What a stage looks like from outside."""

    outputs: dict[int, Type]
    shapes: dict[int, Shape]
    variables: dict[str, Variable]
    stop: int | None


@dataclass(frozen=True)
class Weights:
    """The large constants that do not depend on shapes. Programs with the same ones share them, in the cache too."""

    key: str
    data: memoryview

    @staticmethod
    def of(data: memoryview) -> Weights:
        key = cache.key_of("weights", hashlib.sha256(data).hexdigest())
        return _WEIGHTS.setdefault(key, Weights(key, data))

    @staticmethod
    def load(key: str) -> Weights | None:
        if (weights := _WEIGHTS.get(key)) is None and (entry := cache.load(key)):
            return _WEIGHTS.setdefault(key, Weights(key, entry[1][0]))
        return weights


_WEIGHTS: weakref.WeakValueDictionary[str, Weights] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Program:
    outline: Outline
    steps: list[Step]
    python_steps: list[PythonStep]
    arena_size: int
    variable_keys: list[str]
    objects: list[tuple[int, int | None] | Value]
    """The size of each array of Python objects and, for a constant, its position among the graph's Python parts.

    With guard pages, each value of the arena and each constant is here too, and the program is not stored.
    """
    caches: list[tuple[int, int]]
    """The spaces of large inputs that are only copied to an output, and of those outputs. Only kernels use them."""
    code: bytes
    constants: memoryview
    weights: Weights | None

    @property
    def needs_python_parts(self) -> bool:
        """Whether the operators must be called again, for the functions and objects that cannot be stored."""
        has_functions = any(isinstance(step.function, int) for step in self.python_steps)
        return has_functions or any(not isinstance(x, Value) and x[1] is not None for x in self.objects)

    def save(self, key: str) -> None:
        if guard_mode():
            return
        outline = self.outline
        header = {
            "outputs": [(index, shape, dtype.name) for index, (shape, dtype) in outline.outputs.items()],
            "shapes": list(outline.shapes.items()),
            "variables": [(name, shape, dtype.name, fill) for name, (shape, dtype, fill) in outline.variables.items()],
            "stop": outline.stop,
            "steps": self.steps,
            "python": [
                (f, _plain(inputs), _plain(outputs), message) for f, inputs, outputs, message in self.python_steps
            ],
            "rest": (self.arena_size, self.variable_keys, self.objects, self.caches),
            "weights": self.weights and self.weights.key,
        }
        if self.weights and not cache.load(self.weights.key):
            cache.save(self.weights.key, None, [self.weights.data])
        cache.save(key, header, [self.code, self.constants])

    @staticmethod
    def load(key: str) -> Program | None:
        if guard_mode() or (entry := cache.load(key)) is None:
            return None
        header, (code, constants) = entry
        weights = Weights.load(header["weights"]) if header["weights"] else None
        if header["weights"] and weights is None:
            return None
        outline = Outline(
            {index: Type(tuple(shape), np.dtype(dtype)) for index, shape, dtype in header["outputs"]},
            {index: tuple(shape) for index, shape in header["shapes"]},
            {name: Variable(tuple(shape), np.dtype(dtype), fill) for name, shape, dtype, fill in header["variables"]},
            header["stop"],
        )
        calls = [
            PythonStep(f, _regions(inputs), _regions(outputs), text) for f, inputs, outputs, text in header["python"]
        ]
        arena_size, keys, objects, caches = header["rest"]
        steps = [Step(*step) for step in header["steps"]]
        return Program(outline, steps, calls, arena_size, keys, objects, caches, bytes(code), constants, weights)


def _plain(regions: list[Region]) -> list[Any]:
    return [(space, start, dtype.name, layout) for space, start, dtype, layout in regions]


def _regions(plain: list[Any]) -> list[Region]:
    return [Region(space, start, np.dtype(dtype), Layout(*layout)) for space, start, dtype, layout in plain]
