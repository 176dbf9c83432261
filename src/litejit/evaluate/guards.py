"""The test mode LITEJIT_GUARD_PAGES, in which generated code cannot stray from an array unnoticed. POSIX only.

An array lies between two inaccessible pages, as near to one as it can: to the one after it, or with the value
"start" to the one before it. The bytes that remain are canaries.
"""

import ctypes
import mmap
import os
from collections.abc import Iterable

import numpy as np

from litejit.graph.scalar import Array


class _GuardedMemory(mmap.mmap):
    canaries: dict[int, bytes]
    """By their position in the memory."""


def guarded_memory(size: int, margin: int, alignment: int, at_start: bool) -> tuple[mmap.mmap, int]:
    """Memory and a position in it, where `size` zero bytes lie, followed by at least `margin` readable ones."""
    page, needed = mmap.PAGESIZE, size + margin
    end = page + needed + -needed % page
    start = page if at_start else (end - needed) // alignment * alignment
    memory = _GuardedMemory(-1, end + page, flags=mmap.MAP_PRIVATE)
    # As float32 each canary is NaN, so using one shows. They are random, so copying one to another array shows too.
    noise = (np.frombuffer(os.urandom(end + page), np.uint32) | 0x7FC00000).tobytes()
    memory.canaries = {page: noise[page:start], start + size: noise[start + size : end]}
    for position, canary in memory.canaries.items():
        memory[position : position + len(canary)] = canary
    libc, address = ctypes.CDLL(None, use_errno=True), np.frombuffer(memory, np.uint8).ctypes.data
    for guard in address, address + end:
        if libc.mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(page), 0):
            raise OSError(ctypes.get_errno(), "a guard page cannot be protected")
    return memory, start


def check_canaries(arrays: Iterable[Array]) -> None:
    for array in arrays:
        if isinstance(memory := array.base, _GuardedMemory):
            for position, canary in memory.canaries.items():
                if memory[position : position + len(canary)] != canary:
                    raise AssertionError(f"generated code wrote outside an array of {array.dtype} {list(array.shape)}")
