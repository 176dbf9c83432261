"""Compiles LLVM text to object files, and loads those."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from llvmlite import binding

from litejit.native.cpu import Cpu


@functools.cache
def _initialise() -> None:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()


@functools.cache
def _target_machine(cpu: Cpu) -> Any:
    _initialise()
    target, features = binding.Target.from_triple(cpu.triple), ",".join(f"+{name}" for name in cpu.features)
    return target.create_target_machine(features=features, opt=2, reloc="pic", codemodel="small", jit=True)


def compile_object(functions: Iterable[str], cpu: Cpu) -> bytes:
    """The kernels arrive hoisted and shared, so only LLVM's code generator runs, and not its optimiser."""
    attributes = (
        f'attributes #0 = {{ nounwind "no-builtins" "min-legal-vector-width"="512" "tune-cpu"="{cpu.tuning}" }}'
    )
    with binding.parse_assembly("\n".join([f'target triple = "{cpu.triple}"', *functions, attributes])) as module:
        module.verify()
        code: bytes = _target_machine(cpu).emit_object(module)
    return code


@functools.cache
def _linker() -> Any:
    _initialise()
    return binding.create_lljit_compiler()


class Library:
    """Loaded machine code. It is unloaded when this object goes."""

    _numbers = itertools.count()

    def __init__(self, code: bytes, symbols: Sequence[str]) -> None:
        builder = binding.JITLibraryBuilder().add_object_img(code)
        for symbol in symbols:
            builder.export_symbol(symbol)
        self._tracker = builder.link(_linker(), f"library{next(self._numbers)}")
        self.addresses: dict[str, int] = {symbol: self._tracker[symbol] for symbol in symbols}
