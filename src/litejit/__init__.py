"""A TensorFlow Lite (LiteRT) runtime that compiles each model to machine code."""

from typing import TYPE_CHECKING

from litejit.interpreter import Interpreter, InterpreterWithCustomOps, Model, OpResolverType, SignatureRunner, load
from litejit.runtime.custom import custom_operator

__all__ = [
    "CompiledModel",
    "HardwareAccelerator",
    "Interpreter",
    "InterpreterWithCustomOps",
    "Model",
    "OpResolverType",
    "SignatureRunner",
    "TensorBuffer",
    "custom_operator",
    "install",
    "load",
    "load_delegate",
]

if TYPE_CHECKING:
    from litejit.compat import CompiledModel, HardwareAccelerator, TensorBuffer, install, load_delegate
else:

    def __getattr__(name: str) -> object:
        """A plain Interpreter run does not import litejit.compat."""
        if name not in __all__:
            raise AttributeError(f"module 'litejit' has no attribute {name!r}")
        from litejit import compat

        return getattr(compat, name)
