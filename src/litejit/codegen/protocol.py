"""The memory that Python lays out and the driver reads. Every field is a 64-bit word."""


class Row:
    """One step: the kernel is called, if there is one, and then a flag chooses the next row.

    A row's address plus 1 makes the driver return that number, and 0 ends the run.
    """

    KERNEL, ITEMS, THREADS, FLAG, IF_SET, IF_CLEAR, OPERANDS = range(7)


class Slot:
    """Where the calling thread offers work to one worker. Slots lie on cache lines of their own."""

    STATUS, ROW, NUMBER = range(3)
    WORDS = 16


class Status:
    IDLE, OFFERED, TAKEN = range(3)
