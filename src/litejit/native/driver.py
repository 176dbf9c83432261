"""Loads the driver: the native entry point and the workers' loop."""

import ctypes
import functools
from collections.abc import Callable, Mapping

from litejit.native import cache
from litejit.native.cpu import Cpu
from litejit.native.llvm import Library, compile_object

_WORD = ctypes.c_int64


def common_code(name: str, cpu: Cpu, write: Callable[[], Mapping[str, str]]) -> bytes:
    """The object code of functions that are the same for every model. They are written only if it is not cached."""
    key = cache.key_of(name, cpu)
    if entry := cache.load(key):
        return bytes(entry[1][0])
    code = compile_object(write().values(), cpu)
    cache.save(key, None, [code])
    return code


class Driver:
    """Both functions release the GIL."""

    def __init__(self, cpu: Cpu) -> None:
        def write() -> Mapping[str, str]:
            from litejit.codegen.driver import driver_functions
            from litejit.codegen.targets import TARGETS

            return driver_functions(TARGETS[cpu.target](cpu.features))

        code = common_code("driver", cpu, write)
        self._library = Library(code, ["run", "serve"])
        self.run = ctypes.CFUNCTYPE(_WORD, _WORD, _WORD)(self._library.addresses["run"])
        self.serve = ctypes.CFUNCTYPE(None, _WORD)(self._library.addresses["serve"])


driver_for = functools.cache(Driver)
