"""The schema's element types, as stored and as NumPy holds them."""

from functools import cache
from typing import Any

import numpy as np

PACKED_BITS = {"INT4": 4, "UINT4": 4, "INT2": 2}
"""The width of each type that is stored several to a byte, lowest bits first."""

_HELD_AS = {"INT4": "int8", "UINT4": "uint8", "INT2": "int8", "STRING": "O", "RESOURCE": "O", "VARIANT": "O"}


@cache
def dtype_of(type_name: str) -> np.dtype[Any]:
    """How decoded elements of a schema type such as "FLOAT32" are held."""
    if type_name in ("BFLOAT16", "FLOAT8_E4M3FN", "FLOAT8_E5M2"):
        import ml_dtypes  # Slow to import, and few models need it.

        scalar: type[np.generic] = getattr(ml_dtypes, type_name.lower())
        return np.dtype(scalar)
    return np.dtype(_HELD_AS.get(type_name, type_name.lower()))


def stored_size(type_name: str, count: int) -> int:
    """The bytes that `count` numbers take in a file."""
    bits = PACKED_BITS.get(type_name) or 8 * dtype_of(type_name).itemsize
    return (count * bits + 7) // 8
