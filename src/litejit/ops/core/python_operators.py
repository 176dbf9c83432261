"""Makes an operator of a user's NumPy function."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.core import calls
from litejit.ops.core.context import Context, Tensor
from litejit.ops.core.registry import REGISTRY, Decoder, Definition


def define(name: str, function: Callable[..., Any], decode: Decoder) -> None:
    def call(op: Context, *inputs: Tensor | None, **options: Any) -> list[Value]:
        if trace.current().state is None:
            raise trace.NeedsRunTime  # Even on constants: no result of the function may enter a stored program.
        returned = function(*(None if x is None else trace.known(x).copy() for x in inputs), **options)
        results = () if returned is None else returned if isinstance(returned, tuple | list) else (returned,)
        require(len(results) == len(op.outputs), f"it has {len(op.outputs)} outputs, but returned {len(results)}")
        return [
            trace.constant(np.asarray(result).astype(output.dtype, order="C", casting="same_kind"))
            for result, output in zip(results, op.outputs, strict=True)
        ]

    anything = inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL)
    own = inspect.signature(function).parameters.values() if not isinstance(function, np.ufunc) else [anything]
    context = inspect.Parameter("_context", inspect.Parameter.POSITIONAL_ONLY)
    call.__signature__ = inspect.Signature([context, *map(_as_registered, own)])  # type: ignore[attr-defined]
    REGISTRY[name] = Definition(call, "any", "python", decode)
    calls.forget_operators()


def _as_registered(parameter: inspect.Parameter) -> inspect.Parameter:
    """The registry checks inputs and picks options by the signature. To it, an optional input defaults to None."""
    if parameter.kind > parameter.POSITIONAL_OR_KEYWORD:
        return parameter
    default = parameter.empty if parameter.default is parameter.empty else None
    return parameter.replace(kind=parameter.POSITIONAL_OR_KEYWORD, default=default)
