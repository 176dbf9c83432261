"""Puts machine code in front of the three methods that a streaming program calls for every frame.

On a wake word, running them as Python would take longer than the model.
"""

import ctypes
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from litejit.codegen.protocol import Python
from litejit.evaluate import State
from litejit.native import Cpu, cpython
from litejit.native.driver import common_code
from litejit.native.llvm import Library
from litejit.runtime.runner import Runner
from litejit.runtime.sharing import COMPILER_LOCK
from litejit.runtime.unlocked import AtomicRun

_METHODS = {"set_tensor": Python.SET_TENSOR, "invoke": Python.INVOKE, "get_tensor": Python.GET_TENSOR}
_C_API = {
    Python.INCREF: "Py_IncRef",
    Python.DECREF: "Py_DecRef",
    Python.DICT_GET: "PyDict_GetItem",
    Python.BIND: "PyMethod_New",
    Python.CALL: "PyObject_Vectorcall",
}


def install(owner: type, originals: Mapping[str, Callable[..., Any]], cpu: Cpu) -> None:
    """Replaces those methods of the class that are still the original functions."""
    with COMPILER_LOCK:
        names = [name for name in _METHODS if vars(owner)[name] is originals[name]]
        if not (names and cpython.HAS_KNOWN_LAYOUT):
            return
        library = Library(common_code("shortcuts", cpu, _write), ["python", *_METHODS])
        cpython.keep_forever((library, originals, Runner, AtomicRun))
        words = (ctypes.c_int64 * Python.WORDS).from_address(library.addresses["python"])
        for field, word in _process(owner, originals).items():
            words[field] = word
        for name in names:
            setattr(owner, name, cpython.native_method(owner, library.addresses[name], originals[name]))


def _write() -> Mapping[str, str]:
    from litejit.codegen.shortcuts import shortcut_functions

    return shortcut_functions()


def _process(owner: type, originals: Mapping[str, Callable[..., Any]]) -> dict[int, int]:
    objects: dict[int, object] = {Python.NONE: None, Python.INT: int, Python.DICT: dict, Python.ARRAY: np.ndarray}
    objects |= {Python.RUNNER: Runner, Python.ATOMIC: AtomicRun}
    slots = {
        Python.MAIN_AT: (owner, "_main"),
        Python.INPUTS_AT: (Runner, "quick_inputs"),
        Python.OUTPUTS_AT: (Runner, "quick_outputs"),
        Python.ATOMIC_AT: (Runner, "atomic"),
        Python.LAST_AT: (Runner, "last"),
        Python.VERSION_AT: (State, "version"),
    }
    return {
        **{field: id(thing) for field, thing in objects.items()},
        **{field: id(originals[name]) for name, field in _METHODS.items()},
        **{field: cpython.slot_word(*slot) for field, slot in slots.items()},
        **{field: cpython.address_of(ctypes.pythonapi[name]) for field, name in _C_API.items()},
        Python.NEW_ARRAY: cpython.new_array_function(),
        Python.MEMMOVE: cpython.address_of(ctypes.memmove),
    }
