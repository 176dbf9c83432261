"""Kernels on Python objects that stand in for Host functions. Each takes contiguous inputs, and then outputs."""

import numpy as np

from litejit.codegen.language import arguments, loop, when
from litejit.codegen.language.linkage import call_imported
from litejit.codegen.language.memory import operand_words


def find_strings() -> None:
    """The int64 that a dict has for each key, or the default, and whether there is a dict. An item is a key."""
    _, begin, end = arguments(3)
    table, keys, default, values, exists = operand_words(5)
    before = call_imported("PyGILState_Ensure")
    entries = table.reload(0)
    exists.to(np.uint8).store(call_imported("Py_IsNone", entries).convert(np.int32).equals(0))
    with when(begin < end), loop(begin, end) as position:
        found = call_imported("PyDict_GetItemWithError", entries, (keys + position).reload(0))
        (values + position).store(default.load())
        with when(found.differs(0)):
            (values + position).store(call_imported("PyLong_AsLongLong", found))
    call_imported("PyErr_Clear")  # What is no dict has nothing, and what is no string is in none.
    call_imported("PyGILState_Release", before)


KERNELS = {"find_strings": find_strings}
