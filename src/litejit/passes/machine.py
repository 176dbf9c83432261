"""What the passes need to know about a CPU."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    vector_bytes: int
    registers: int
    multiplies_bytes: bool = False
    """Whether one instruction sums four uint8 x int8 products. Otherwise integers are multiplied as int16 pairs."""
    shuffles_bytes: bool = False
    """Whether a lookup in a 256-byte table costs only a few instructions."""
    truncates_fma: bool = False
    """Whether a float32 multiply-add can round toward zero."""

    @property
    def lanes(self) -> int:
        """32-bit lanes in a register."""
        return self.vector_bytes // 4


L1_BYTES = 32 << 10
L2_BYTES = 1 << 20
"""Typical sizes of a core's own caches. Code does not depend on the real ones, so that it can be moved."""


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def power_of_two_above(n: int) -> int:
    """The least power of two that is at least n."""
    return 1 << (n - 1).bit_length()
