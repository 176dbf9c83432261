"""What generated code needs in order to be a method of a Python class."""

import ctypes
import inspect
import sys
from collections.abc import Callable
from typing import Any

HAS_KNOWN_LAYOUT = sys.implementation.name == "cpython" and object.__basicsize__ == 16
"""Objects begin with a count and a type. In a free-threaded build they do not, and no GIL makes a call atomic."""

_FASTCALL_WITH_KEYWORDS = 0x82
_NEW_FROM_DESCR = 94


class _MethodDefinition(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p))


def address_of(function: Any) -> int:
    """Of a ctypes function."""
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def new_array_function() -> int:
    """The address of PyArray_NewFromDescr."""
    unwrap = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int64), ctypes.py_object, ctypes.c_char_p)
    capsule = vars(sys.modules["numpy._core._multiarray_umath"])["_ARRAY_API"]
    table = unwrap(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)
    return int(table[_NEW_FROM_DESCR])


def slot_word(owner: type[object], name: str) -> int:
    """Which word of an instance holds one of the class's `__slots__`."""
    probe, mark = object.__new__(owner), object()
    setattr(probe, name, mark)
    return list((ctypes.c_int64 * (owner.__basicsize__ // 8)).from_address(id(probe))).index(id(mark))


def keep_forever(thing: object) -> None:
    """Even while Python shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))


def native_method(owner: type, code: int, like: Callable[..., Any]) -> object:
    """A method with a function's name, parameters and documentation."""
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(like).parameters.values()]
    doc = f"{like.__name__}(${', '.join(map(str, parameters))})\n--\n\n{like.__doc__ or ''}"
    definition = _MethodDefinition(like.__name__.encode(), code, _FASTCALL_WITH_KEYWORDS, doc.encode())
    keep_forever(definition)
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_void_p)
    return make(("PyDescr_NewMethod", ctypes.pythonapi))(owner, ctypes.addressof(definition))
