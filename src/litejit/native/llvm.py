"""Compiles LLVM text to object files, and loads those."""

import ctypes
import functools
import itertools
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from llvmlite import binding

from litejit.codegen.protocol import IMPORTS
from litejit.native.cpu import Cpu
from litejit.native.cpython import address_of


@functools.cache
def _initialise(for_this_machine: bool = True) -> None:
    if for_this_machine:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
    else:
        binding.initialize_all_targets()
        binding.initialize_all_asmprinters()


@functools.cache
def _target_machine(cpu: Cpu) -> Any:
    _initialise(cpu.triple == binding.get_process_triple())
    target, features = binding.Target.from_triple(cpu.triple), ",".join(f"+{name}" for name in cpu.features)
    return target.create_target_machine(features=features, opt=2, reloc="pic", codemodel="small")


def compile_object(functions: Iterable[str], cpu: Cpu, public: Collection[str] | None = None) -> bytes:
    """The kernels arrive hoisted and shared, so only LLVM's code generator runs, and not its optimiser.

    If the `public` functions are named, the object hides all others.
    """
    attributes = (
        f'attributes #0 = {{ nounwind "no-builtins" "min-legal-vector-width"="512" "tune-cpu"="{cpu.tuning}" }}'
    )
    with binding.parse_assembly("\n".join([f'target triple = "{cpu.triple}"', *functions, attributes])) as module:
        if public is not None:
            for function in module.functions:
                if not function.is_declaration and function.name not in public:
                    function.linkage = "internal"
        module.verify()
        code: bytes = _target_machine(cpu).emit_object(module)
    return code


@functools.lru_cache(1)
def _linker(generation: int) -> Any:
    """A linker keeps 8 kB of each library that goes, so it is replaced now and then, and goes with its last one.

    JITLink keeps an object's code and constants within reach of each other. llvmlite has it except on Windows.
    """
    _initialise()
    return binding.create_lljit_compiler(use_jit_link=sys.platform != "win32")


class Library:
    """Loaded machine code. It is unloaded when this object goes."""

    _numbers = itertools.count()

    def __init__(self, code: bytes, symbols: Sequence[str]) -> None:
        builder = binding.JITLibraryBuilder().add_object_img(code)
        if sys.platform == "win32":  # A function with more than a page of stack calls this to touch each page.
            builder.import_symbol("__chkstk", address_of(ctypes.WinDLL("ntdll")["__chkstk"]))
        for symbol in IMPORTS:
            if symbol.encode() in code:
                builder.import_symbol(symbol, address_of(ctypes.pythonapi[symbol]))
        for symbol in symbols:
            builder.export_symbol(symbol)
        number = next(self._numbers)
        self._tracker = builder.link(_linker(number // 32), f"library{number}")
        self.addresses: dict[str, int] = {symbol: self._tracker[symbol] for symbol in symbols}
