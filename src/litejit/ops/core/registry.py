"""Finds an operator's function, and binds a node's inputs and options to its parameters."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias, TypeVar

from litejit.format import read_flexbuffer
from litejit.graph.nodes import Value, require
from litejit.ops.core.context import Context, Tensor

Runs: TypeAlias = Literal["compiled", "mixed", "python"]
Decoder: TypeAlias = Callable[[bytes], Mapping[str, Any]]
Function = TypeVar("Function", bound=Callable[..., Value | Sequence[Value]])


@dataclass(frozen=True)
class Definition:
    function: Callable[..., Value | Sequence[Value]]
    types: str
    runs: Runs
    decode: Decoder = read_flexbuffer

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())[1:]

    def __call__(self, context: Context, inputs: Sequence[Tensor | None]) -> Sequence[Value]:
        self._check_inputs(inputs)
        results = self.function(context, *inputs, **self._options(context))
        return [results] if isinstance(results, Value) else results

    def _check_inputs(self, inputs: Sequence[Tensor | None]) -> None:
        named = [p for p in self._parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
        rest = [p for p in self._parameters if p.kind is p.VAR_POSITIONAL]
        require(rest or len(inputs) <= len(named), f"it takes at most {len(named)} inputs, not {len(inputs)}")
        for position, parameter in enumerate(named + rest * (len(inputs) - len(named))):
            given = position < len(inputs)
            optional = parameter.default is None or (given and "None" in str(parameter.annotation))
            if not optional and (not given or inputs[position] is None):
                raise ValueError(f"the required input {position} ({parameter.name}) is absent")

    def _options(self, context: Context) -> dict[str, Any]:
        wanted = [p for p in self._parameters if p.kind is p.KEYWORD_ONLY]
        node = context.operator
        given = self.decode(node.custom_options) if node.is_custom and wanted else node.options
        for parameter in wanted:
            if parameter.name not in given and parameter.default is parameter.empty:
                raise ValueError(f"the option {parameter.name} is missing")
        return {p.name: given[p.name] for p in wanted if p.name in given}


REGISTRY: dict[str, Definition] = {}


def operator(
    *names: str, types: str = "any", runs: Runs = "compiled", decode: Decoder = read_flexbuffer
) -> Callable[[Function], Function]:
    """Registers `function(context, *inputs, **options)`, which returns a value or a sequence of values.

    An input that may be absent is annotated `Tensor | None`. Keyword-only parameters receive the
    options of the same names. `types` and `runs` say, for the manual, which element types it takes
    and whether it becomes machine code always, in common cases or never. `decode` reads a custom
    operator's options.
    """

    def register(function: Function) -> Function:
        for name in names:
            if name in REGISTRY:
                raise ImportError(f"{name} is defined twice")
            REGISTRY[name] = Definition(function, types, runs, decode)
        return function

    return register
