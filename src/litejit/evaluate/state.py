"""The arrays that outlive a call."""

import itertools
from collections.abc import Iterable, Mapping

from litejit.evaluate.arrays import padded_zeros
from litejit.graph.nodes import Type, Variable
from litejit.graph.scalar import Array

_versions = itertools.count()


class State:
    """The variables of one interpreter. An array stays where it is until its type changes."""

    __slots__ = ("arrays", "version")

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self.version = next(_versions)
        """Changes whenever a variable is created, is dropped or changes its type. No two states have the same."""

    def variables(self) -> dict[str, Variable]:
        return {key: Variable(array.shape, array.dtype) for key, array in self.arrays.items()}

    def fits(self, variables: Mapping[str, Variable]) -> bool:
        held = ((self.arrays.get(key), variable) for key, variable in variables.items())
        return all(array is None or (array.shape, array.dtype) == variable[:2] for array, variable in held)

    def declare(self, variables: Mapping[str, Variable]) -> None:
        """Creates those that do not exist yet."""
        for key, (shape, dtype, fill) in variables.items():
            if key not in self.arrays:
                self._create(key, Type(shape, dtype))
                if fill:
                    self.arrays[key][...] = fill

    def write(self, key: str, array: Array) -> None:
        held = self.arrays.get(key)
        if held is None or (held.shape, held.dtype) != (array.shape, array.dtype):
            self._create(key, Type(array.shape, array.dtype))
        self.arrays[key][...] = array

    def copy(self) -> "State":
        state = State()
        state.__setstate__(list(self.arrays.items()))
        return state

    def drop(self, keys: Iterable[str]) -> None:
        """These variables start anew when they are next declared."""
        for key in self.arrays.keys() & keys:
            del self.arrays[key]
            self.version = next(_versions)

    def clear(self) -> None:
        self.drop(self.arrays)

    def __reduce__(self) -> tuple[object, ...]:
        return State, (), list(self.arrays.items())

    def __setstate__(self, items: list[tuple[str, Array]]) -> None:
        State.__init__(self)
        for key, array in items:
            self.write(key, array)

    def _create(self, key: str, type_: Type) -> None:
        self.arrays[key] = padded_zeros(type_)
        self.version = next(_versions)
