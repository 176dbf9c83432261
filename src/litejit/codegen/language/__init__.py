"""The vector language. All LLVM text is written in this package, from types and numbers alone."""

from litejit.codegen.language.function import Function
from litejit.codegen.language.memory import Pointer
from litejit.codegen.language.structure import Index, accumulate, arguments, loop, repeat, when
from litejit.codegen.language.vector import Vec, call, concatenate, constant, per_register, select

__all__ = [
    "Function",
    "Index",
    "Pointer",
    "Vec",
    "accumulate",
    "arguments",
    "call",
    "concatenate",
    "constant",
    "loop",
    "per_register",
    "repeat",
    "select",
    "when",
]
