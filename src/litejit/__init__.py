"""A TensorFlow Lite (LiteRT) runtime that compiles each model to machine code."""

from typing import TYPE_CHECKING

from litejit.interpreter import Interpreter, OpResolverType, SignatureRunner

__all__ = [
    "CompiledModel",
    "HardwareAccelerator",
    "Interpreter",
    "OpResolverType",
    "SignatureRunner",
    "TensorBuffer",
    "install",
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
