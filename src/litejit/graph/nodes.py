"""Values, the nodes that compute them, and graphs of nodes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from litejit.graph.layout import Shape
from litejit.graph.scalar import Array, DType

QUESTION = -2
"""Among the tensors that a graph computes, the index of a value that decides the shapes of what follows."""


class Type(NamedTuple):
    shape: Shape
    dtype: DType


@dataclass(eq=False, slots=True)
class Value:
    """An array that is computed once. `constant` holds it if it is known before the run."""

    shape: Shape
    dtype: DType
    constant: Array | None = field(default=None, repr=False)

    @property
    def type(self) -> Type:
        return Type(self.shape, self.dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def plain(self) -> Value:
        """The value that nodes refer to. A subclass that only annotates a value returns that value."""
        return self


class Primitive:
    has_effect: ClassVar[bool] = False
    """Whether a node matters beyond its outputs, so that it is neither folded, moved nor dropped."""
    folds: ClassVar[bool] = True
    """Whether a node without effects is evaluated at once if its inputs are constant."""

    def infer(self, *inputs: Any) -> Sequence[Type]:
        """The types of the outputs, given the input values. Raises ValueError for inputs that do not fit."""
        raise NotImplementedError

    @property
    def graphs(self) -> tuple[Graph, ...]:
        return ()


@dataclass(eq=False, slots=True)
class Node:
    primitive: Primitive
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    origin: str = ""
    """The operator that it came from, for errors and profiles."""


@dataclass(eq=False, slots=True)
class Graph:
    """Nodes in the order they run. They use only constants, the inputs and earlier outputs."""

    inputs: tuple[Value, ...]
    nodes: list[Node]
    outputs: tuple[Value, ...]


def nested_nodes(nodes: Iterable[Node]) -> Iterator[Node]:
    """Each node, followed by those of its inner graphs."""
    for node in nodes:
        yield node
        for graph in node.primitive.graphs:
            yield from nested_nodes(graph.nodes)


class Variable(NamedTuple):
    """An array that outlives a call. Before its first write each element is `fill`."""

    shape: Shape
    dtype: DType
    fill: int | None = None


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


@contextmanager
def blame(origin: str) -> Iterator[None]:
    """Turns the failure of an operator, whose inputs or options were wrong, into a RuntimeError that names it."""
    try:
        yield
    except MemoryError as error:
        raise RuntimeError(f"{origin}: out of memory. {error}".rstrip()) from error
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        raise RuntimeError(f"{origin}: {error}") from error
