"""Makes an operator of a user's NumPy function."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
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
    # The registry checks inputs and picks options by the signature. It takes no positional-only inputs.
    named = [p.replace(kind=p.POSITIONAL_OR_KEYWORD) if p.kind is p.POSITIONAL_ONLY else p for p in own]
    call.__signature__ = inspect.Signature([context, *named])  # type: ignore[attr-defined]
    REGISTRY[name] = Definition(call, "any", "python", decode)
