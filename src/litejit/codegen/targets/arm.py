"""64-bit Arm with NEON: plain ARMv8, with dot products, and with byte matrix products."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from litejit.codegen.language import Pointer, Vec, call, concatenate, constant, per_register
from litejit.codegen.language.memory import observe, perform
from litejit.codegen.language.vector import UNUSED
from litejit.codegen.targets.generic import RoundingTarget
from litejit.graph.scalar import DType
from litejit.passes.machine import Machine

_FLUSH_TO_ZERO = 1 << 24
_YIELD, _FULL_BARRIER = 1, 15


class Neon(RoundingTarget):
    def describe(self) -> Machine:
        """Of the 32 registers, two are left for products and for the next row."""
        return Machine(16, 30, multiplies_bytes=True, widens_halves=True, signed_bytes=True, byte_group=2, int16_cost=2)

    def multiply_add(self, sums: Vec, x: Vec, weights: Vec) -> Vec:
        """A product of two bytes fits 16 bits, and SADALP adds neighbouring products to a sum."""
        if x.dtype.itemsize > 1:
            return super().multiply_add(sums, x, weights)
        return sums + call("aarch64.neon.saddlp", np.int32, 4, call("aarch64.neon.smull", np.int16, 8, x, weights))

    def repeated(self, x: Vec, period: int) -> Vec:
        """FMLA and SDOT repeat a lane for free, while a load that repeats it takes a turn of a multiplier's pipe.

        Pinning also stops LLVM from loading far ahead, which would spill the sums.
        """
        if x.dtype == np.int16 or (period * x.dtype.itemsize, x.lanes // period) != (4, 4):
            return x.pinned("w")
        word = x.reinterpret(np.float32 if x.dtype.kind == "f" else np.int32).part(0, 1)
        return word.shuffle([0, UNUSED, UNUSED, UNUSED], word).pinned("w").shuffle([0] * 4).reinterpret(x.dtype)

    def rescale(self, x: Vec, multiplier: Vec, shift: Vec, then_rectified: bool = False) -> Vec:
        """SRSHL rounds ties upward, so a negative number is first lowered by one if it is shifted at all."""

        def scale(part: Vec, factor: Vec, left: Vec) -> Vec:
            high = part.intrinsic("aarch64.neon.sqrdmulh", factor)
            return (high if then_rectified else high + ((high & left) >> 31)).intrinsic("aarch64.neon.srshl", left)

        return per_register(scale, 4, x, multiplier, -shift)

    def saturate(self, x: Vec, offset: int, dtype: DType) -> Vec:
        if abs(offset) > 255:
            return super().saturate(x, offset, dtype)
        if dtype.itemsize == 2:
            return _narrow(x + offset, dtype)
        halves = _narrow(x, np.dtype(np.int16))
        return _narrow(halves.intrinsic("sadd.sat", offset) if offset else halves, dtype)

    def lookup_byte(self, table: Pointer, index: Vec) -> Vec:
        """Looks in each 64 entries in turn. TBX leaves a lane alone if its index is beyond them."""

        def look(part: Vec) -> Vec:
            found: list[Vec] = []
            for first in range(0, 256, 64):
                entries = [(table + first + start).load(16) for start in range(0, 64, 16)]
                name = "aarch64.neon.tbx4" if found else "aarch64.neon.tbl4"
                found = [call(name, table.dtype, 16, *found, *entries, part ^ first)]
            return found[0]

        return per_register(look, 16, index) if index.lanes >= 8 else super().lookup_byte(table, index)

    def pause(self) -> None:
        """Most cores take no time over YIELD. The barrier makes a round about as long as on x86."""
        perform("aarch64.hint", constant(_YIELD, np.int32))
        perform("aarch64.isb", constant(_FULL_BARRIER, np.int32))

    @contextmanager
    def flushing_subnormals(self) -> Iterator[None]:
        saved = observe("aarch64.get.fpcr", np.int64)
        perform("aarch64.set.fpcr", saved | _FLUSH_TO_ZERO)
        yield
        perform("aarch64.set.fpcr", saved)


class NeonDot(Neon):
    def describe(self) -> Machine:
        return dataclasses.replace(super().describe(), byte_group=4, int16_cost=4)

    def multiply_add(self, sums: Vec, x: Vec, weights: Vec) -> Vec:
        if x.dtype.itemsize > 1:
            return super().multiply_add(sums, x, weights)
        return call("aarch64.neon.sdot", np.int32, 4, sums, weights, x)


class NeonMatrix(NeonDot):
    def describe(self) -> Machine:
        return dataclasses.replace(super().describe(), registers=28, pairs_rows=True)

    def multiply_add_pair(self, sums: Vec, rows: Vec, weights: Vec) -> Vec:
        return call("aarch64.neon.smmla", np.int32, 4, sums, rows, weights)


def _narrow(x: Vec, dtype: DType) -> Vec:
    """Signed integers, clamped into a type of half their size."""
    name, lanes = "aarch64.neon.sqxtn" if dtype.kind == "i" else "aarch64.neon.sqxtun", 8 // dtype.itemsize
    return concatenate([call(name, dtype, lanes, part) for part in x.split(lanes)]).part(0, x.lanes)
