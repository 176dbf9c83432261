"""Loads the driver: the native entry point and the workers' loop."""

import ctypes
import functools

from litejit.native import cache
from litejit.native.cpu import Cpu
from litejit.native.llvm import Library, compile_object

_WORD = ctypes.c_int64


class Driver:
    """Both functions release the GIL."""

    def __init__(self, cpu: Cpu) -> None:
        key = cache.key_of("driver", cpu)
        if entry := cache.load(key):
            code = bytes(entry[1][0])
        else:
            from litejit.codegen.driver import driver_functions
            from litejit.codegen.targets import TARGETS

            code = compile_object(driver_functions(TARGETS[cpu.target](cpu.features)).values(), cpu)
            cache.save(key, None, [code])
        self._library = Library(code, ["run", "serve"])
        self.run = ctypes.CFUNCTYPE(_WORD, _WORD, _WORD)(self._library.addresses["run"])
        self.serve = ctypes.CFUNCTYPE(None, _WORD)(self._library.addresses["serve"])


driver_for = functools.cache(Driver)
