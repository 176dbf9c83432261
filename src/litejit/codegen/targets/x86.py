"""x86-64 with AVX2 or AVX-512."""

import dataclasses
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from litejit.codegen.language import Pointer, Vec, call, constant, per_register, select
from litejit.codegen.language.memory import local, perform
from litejit.codegen.targets.generic import RoundingTarget
from litejit.graph.scalar import DType
from litejit.passes.machine import Machine

_FLUSH_TO_ZERO, _TRUNCATE = 0x8040, 0x6000
_CURRENT_ROUNDING, _TOWARD_ZERO = 4, 11


class Avx2(RoundingTarget):
    def describe(self) -> Machine:
        return Machine(vector_bytes=32, registers=16, truncates_fma=True, widens_halves=True)

    def _instruction(self, name: str) -> str:
        """The intrinsic of an integer instruction at full width."""
        return f"x86.avx2.{name}"

    def multiply_add(self, sums: Vec, x: Vec, weights: Vec) -> Vec:
        if sums.dtype.kind == "f":
            return super().multiply_add(sums, x, weights)
        return sums + call("x86.avx2.pmadd.wd", np.int32, sums.lanes, x, weights)

    def saturate(self, x: Vec, offset: int, dtype: DType) -> Vec:
        """Packing works within each 16 bytes, so one shuffle at the end puts the lanes back in order."""
        lanes, count = self.machine.lanes, 4 // dtype.itemsize
        if x.lanes < 2 * lanes or dtype == np.uint16:
            return super().saturate(x, offset, dtype)
        if abs(offset) > 2**14:
            x, offset = x + offset, 0

        def pack(name: str, narrower: type, a: Vec, b: Vec) -> Vec:
            return call(self._instruction(name), narrower, 2 * a.lanes, a, b)

        def narrow(wide: Vec) -> Vec:
            parts = (wide if dtype.itemsize == 1 else wide + offset).split(lanes)
            halves = [pack("packssdw", np.int16, *parts[first : first + 2]) for first in range(0, len(parts), 2)]
            if dtype.itemsize == 1:
                halves = [half.intrinsic("sadd.sat", offset) if offset else half for half in halves]
                halves = [pack("packsswb" if dtype.kind == "i" else "packuswb", dtype.type, halves[0], halves[-1])]
            order = np.arange(lanes * count).reshape(-1, count, 4).swapaxes(0, 1)
            return halves[0].shuffle(order.ravel().tolist()[: wide.lanes])

        return per_register(narrow, min(lanes * count, x.lanes), x)

    def lookup_byte(self, table: Pointer, index: Vec) -> Vec:
        """Looks in each 16 entries in turn. A shuffle gives 0 where the index has its top bit set."""
        width = self.machine.vector_bytes

        def look(part: Vec) -> Vec:
            found = constant(0, table.dtype, width)
            for first in range(0, 256, 16):
                entries = (table + first).load(16).shuffle(list(range(16)) * (width // 16))
                found |= call(
                    self._instruction("pshuf.b"),
                    table.dtype,
                    width,
                    entries,
                    (part ^ first).intrinsic("uadd.sat", 0x70),
                )
            return found

        return per_register(look, width, index) if index.lanes >= 16 else super().lookup_byte(table, index)

    def lookup_word(self, table: Pointer, length: int, index: Vec) -> Vec:
        lanes = self.machine.lanes
        name = self._instruction("permd" if lanes == 8 else "permvar.si")
        entries = table.to(np.int32).load(lanes)
        return per_register(lambda part: call(name, np.int32, lanes, entries, part), lanes, index).reinterpret(
            table.dtype
        )

    def pause(self) -> None:
        perform("x86.sse2.pause")

    def truncated_multiply_add(self, a: Vec, b: Vec, c: Vec) -> Vec:
        return a.intrinsic("fma", b, c).convert(np.int32)

    def truncating(self) -> AbstractContextManager[None]:
        return nullcontext() if self.machine.truncates_alone else _float_mode(_TRUNCATE)

    def flushing_subnormals(self) -> AbstractContextManager[None]:
        return _float_mode(_FLUSH_TO_ZERO)


@contextmanager
def _float_mode(bits: int) -> Iterator[None]:
    saved, changed = local(np.int32), local(np.int32)
    perform("x86.sse.stmxcsr", saved)
    changed.store(saved.acquire() | bits)
    perform("x86.sse.ldmxcsr", changed)
    yield
    perform("x86.sse.ldmxcsr", saved)


class AvxVnni(Avx2):
    def describe(self) -> Machine:
        return dataclasses.replace(super().describe(), multiplies_bytes=True)

    def multiply_add(self, sums: Vec, x: Vec, weights: Vec) -> Vec:
        """LLVM has one name for the VEX and AVX-512 forms of each instruction."""
        if sums.dtype.kind == "f":
            return super().multiply_add(sums, x, weights)
        name = "vpdpbusd" if x.dtype == np.uint8 else "vpdpwssd"
        return call(f"x86.avx512.{name}.{32 * sums.lanes}", np.int32, sums.lanes, sums, x, weights)


class Avx512(AvxVnni):
    def describe(self) -> Machine:
        has_vbmi = "avx512vbmi" in self.features
        return dataclasses.replace(
            super().describe(), vector_bytes=64, registers=32, shuffles_bytes=has_vbmi, truncates_alone=True
        )

    def _instruction(self, name: str) -> str:
        return f"x86.avx512.{name}.512"

    def lookup_byte(self, table: Pointer, index: Vec) -> Vec:
        if not self.machine.shuffles_bytes:
            return super().lookup_byte(table, index)
        quarters = [(table + first).load(64) for first in range(0, 256, 64)]

        def look(part: Vec) -> Vec:
            name = self._instruction("vpermi2var.qi")
            low, high = (call(name, table.dtype, 64, quarters[half], part, quarters[half + 1]) for half in (0, 2))
            return select(part < 128, low, high)

        return per_register(look, 64, index)

    def rsqrt(self, x: Vec) -> Vec:
        def refined(part: Vec) -> Vec:
            """One step of Newton's method on a 14-bit estimate, which for 0 and infinity is right already."""
            estimate = call("x86.avx512.rsqrt14.ps.512", np.float32, 16, part, part, constant(-1, np.int16))
            error = (part * estimate).intrinsic("fma", -estimate, 1.0)
            return select(error.equals(error), (estimate * 0.5).intrinsic("fma", error, estimate), estimate)

        return per_register(refined, 16, x) if x.dtype == np.float32 and x.lanes >= 16 else super().rsqrt(x)

    def ldexp(self, x: Vec, exponent: Vec) -> Vec:
        def scale(a: Vec, b: Vec) -> Vec:
            every_lane, rounding = constant(-1, np.int16), constant(_CURRENT_ROUNDING, np.int32)
            return call(self._instruction("mask.scalef.ps"), np.float32, 16, a, b, a, every_lane, rounding)

        return per_register(scale, 16, x, exponent)

    def truncated_multiply_add(self, a: Vec, b: Vec, c: Vec) -> Vec:
        def truncated(*parts: Vec) -> Vec:
            return call(self._instruction("vfmadd.ps"), np.float32, 16, *parts, constant(_TOWARD_ZERO, np.int32))

        return per_register(truncated, 16, a, b, c).convert(np.int32)
