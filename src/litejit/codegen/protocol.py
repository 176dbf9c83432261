"""The memory that Python lays out and the driver reads. Every field is a 64-bit word."""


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
