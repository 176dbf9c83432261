"""LiteRT's Python API."""

from litejit.interpreter.interpreter import Interpreter, InterpreterWithCustomOps, OpResolverType
from litejit.interpreter.model_function import Model, load
from litejit.interpreter.signature import SignatureRunner

__all__ = ["Interpreter", "InterpreterWithCustomOps", "Model", "OpResolverType", "SignatureRunner", "load"]
