"""A TensorFlow Lite (LiteRT) runtime that compiles each model to machine code."""

from litejit.interpreter import Interpreter, OpResolverType, SignatureRunner

__all__ = ["Interpreter", "OpResolverType", "SignatureRunner"]
