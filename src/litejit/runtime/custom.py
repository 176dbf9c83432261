"""Custom operators that are written in Python."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from litejit.format import Model, read_flexbuffer
from litejit.format.schema import BUILTIN_OPERATORS

Function = TypeVar("Function", bound=Callable[..., Any])

_names: set[str] = set()


def custom_operator(
    name: str, *, decode: Callable[[bytes], Mapping[str, Any]] = read_flexbuffer
) -> Callable[[Function], Function]:
    """Registers `function(*arrays, **options)` as the custom operator `name`, in place of any earlier one.

    It returns an array, or a tuple with one for each output. Keyword-only parameters receive the options
    of the same names, which `decode` reads from the operator's bytes.
    """
    if not isinstance(name, str):
        raise TypeError('custom_operator takes the name of the operator, as in @custom_operator("Sinh").')
    if name in BUILTIN_OPERATORS.split():
        raise ValueError(f"{name} is a builtin operator, and cannot be replaced.")

    def register(function: Function) -> Function:
        from litejit.ops.core.python_operators import define

        define(name, function, decode)
        _names.add(name)
        return function

    return register


def python_operators(model: Model) -> list[str]:
    """Those that the model uses. A program stops before each, so it depends on the names and not on the functions."""
    if not _names:
        return []
    return sorted(_names.intersection(node.name for subgraph in model.subgraphs for node in subgraph.operators))
