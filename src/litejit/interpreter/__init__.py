"""LiteRT's Python API."""

from litejit.interpreter.interpreter import Interpreter, OpResolverType
from litejit.interpreter.signature import SignatureRunner

__all__ = ["Interpreter", "OpResolverType", "SignatureRunner"]
