"""What the passes need to know about a CPU."""

from dataclasses import dataclass

import numpy as np

from litejit.graph.scalar import DType


@dataclass(frozen=True)
class Machine:
    vector_bytes: int
    registers: int
    multiplies_bytes: bool = False
    """Whether bytes of `byte_type` are multiplied by int8 weights. Otherwise integers are multiplied as int16 pairs."""
    shuffles_bytes: bool = False
    """Whether a lookup in a 256-byte table costs only a few instructions."""
    truncates_fma: bool = False
    """Whether a float32 multiply-add can round toward zero."""
    truncates_alone: bool = False
    """Whether it can do so while other operations round to nearest. Otherwise a whole kernel changes its mode."""
    widens_halves: bool = False
    """Whether one instruction converts float16 to float32."""
    signed_bytes: bool = False
    byte_group: int = 4
    int16_cost: int = 1
    """How many multiply-adds of bytes take as long as one of int16 pairs."""
    pairs_rows: bool = False
    """Whether one instruction multiplies eight bytes of two rows by those of two channels."""
    far_bytes: int = 10
    """What a core reads from the shared cache while it could do two multiply-adds."""

    @property
    def lanes(self) -> int:
        """32-bit lanes in a register."""
        return self.vector_bytes // 4

    @property
    def byte_type(self) -> DType:
        return np.dtype(np.int8 if self.signed_bytes else np.uint8)

    def rows_at_once(self, split: int, group: int) -> int:
        """How many rows one multiply-add covers, where `split` lanes would share a channel."""
        return 2 if self.pairs_rows and (split, group) == (2, 4) else 1

    def group(self, element_size: int) -> int:
        """How many products one multiply-add sums into each lane."""
        return self.byte_group if element_size == 1 else 4 // element_size


L1_BYTES = 32 << 10
L2_BYTES = 1 << 20
L3_BYTES = 24 << 20
"""Typical sizes of the caches. Code does not depend on the real ones, so that it can be moved."""


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def power_of_two_above(n: int) -> int:
    """The least power of two that is at least n."""
    return 1 << (n - 1).bit_length()
