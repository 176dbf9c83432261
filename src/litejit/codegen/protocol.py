"""The memory that Python lays out and the driver reads. Every field is a 64-bit word."""

IMPORTS = (
    "PyGILState_Ensure",
    "PyGILState_Release",
    "PyDict_GetItemWithError",
    "PyLong_AsLongLong",
    "Py_IsNone",
    "PyErr_Clear",
)
"""The functions of Python's stable C API that kernels on strings call."""


class Row:
    """One step: the kernel is called, if there is one, and then a flag chooses the next row.

    Each thread's share of the items is cut into PIECES. Whoever is done with its own takes another's.

    A row's address plus 1 makes the driver return that number, and 0 ends the run.
    """

    KERNEL, ITEMS, THREADS, PIECES, FLAG, IF_SET, IF_CLEAR, OPERANDS = range(8)


class Slot:
    """Where a thread's share of a step is offered. Slots lie on cache lines of their own, and the caller has slot 0.

    A thread takes a piece by lowering LEFT, and raises DONE after it. RUNNING keeps the workers awake during a run.
    """

    LEFT, DONE, ROW, NUMBER, RUNNING = range(5)
    WORDS = 16


class Python:
    """What the shortcuts know of the process: objects, the places of slots in words, and functions of the C API."""

    NONE, INT, DICT, ARRAY, RUNNER, ATOMIC, SET_TENSOR, INVOKE, GET_TENSOR = range(9)
    MAIN_AT, INPUTS_AT, OUTPUTS_AT, ATOMIC_AT, LAST_AT, VERSION_AT = range(9, 15)
    INCREF, DECREF, DICT_GET, BIND, CALL, NEW_ARRAY, MEMMOVE, WORDS = range(15, 23)


class Atomic:
    """A whole run: `RUN(ROW, POOL)`, valid while the object STATE has the object VERSION."""

    RUN, ROW, POOL, STATE, VERSION, INPUTS = range(6)


class NdArray:
    """NumPy's array, as its C API fixes it. Any object has its type in the same place."""

    TYPE, DATA, RANK, SHAPE, STRIDES, BASE, DTYPE, FLAGS = range(1, 9)
    CONTIGUOUS = 1
