"""Typed pointers. Bools are bytes in memory."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from litejit.codegen.language.function import current
from litejit.codegen.language.structure import arguments
from litejit.codegen.language.vector import Vec, type_name
from litejit.graph.scalar import BOOL, DType


@dataclass(frozen=True)
class Pointer:
    dtype: DType
    name: str
    level: int

    @staticmethod
    def at(address: Vec, dtype: DTypeLike) -> Pointer:
        return Pointer(np.dtype(dtype), *current().pure(f"inttoptr {address} to ptr", [address]))

    def to(self, dtype: DTypeLike) -> Pointer:
        return Pointer(np.dtype(dtype), self.name, self.level)

    def __add__(self, elements: Vec | int) -> Pointer:
        if not isinstance(elements, Vec):
            if not elements:
                return self
            elements = Vec(np.int64, 0, str(int(elements)))
        instruction = f"getelementptr {type_name(self._stored, 0)}, ptr {self.name}, {elements}"
        return Pointer(self.dtype, *current().pure(instruction, [self, elements]))

    @property
    def _stored(self) -> DType:
        return np.dtype(np.uint8) if self.dtype == BOOL else self.dtype

    def load(self, lanes: int = 0, hoist: bool = True) -> Vec:
        """Reads memory that does not change while the function runs."""
        return Vec(self._stored, lanes, *current().pure(self._loading(lanes), [self], hoist)).convert(self.dtype)

    def reload(self, lanes: int) -> Vec:
        """Reads memory that the function itself writes."""
        return Vec(self._stored, lanes, *current().effect(self._loading(lanes))).convert(self.dtype)

    def _loading(self, lanes: int) -> str:
        return f"load {type_name(self._stored, lanes)}, ptr {self.name}, align 1"

    def gather(self, offsets: Vec) -> Vec:
        """As `load`, from an offset for each lane."""
        function, lanes = current(), offsets.lanes
        addresses, level = function.pure(
            f"getelementptr {type_name(self._stored, 0)}, ptr {self.name}, {offsets}", [self, offsets]
        )
        result = type_name(self._stored, lanes)
        operands = f"<{lanes} x ptr> align 1 {addresses}, <{lanes} x i1> splat (i1 1), {result} poison"
        instruction = f"call {result} @llvm.masked.gather({operands})"
        return Vec(self._stored, lanes, *function.pure(instruction, [Pointer(self.dtype, addresses, level)])).convert(
            self.dtype
        )

    def store(self, value: Vec) -> None:
        current().write(
            f"store {value.convert(self._stored) if value.dtype == BOOL else value}, ptr {self.name}, align 1"
        )

    def prefetch(self) -> None:
        """Starts to bring a line into the second-level cache. The address need not be valid."""
        current().write(f"call void @llvm.prefetch(ptr {self.name}, i32 0, i32 2, i32 1)")

    def acquire(self) -> Vec:
        """Reads a scalar that may change, and sees all that its writer did before."""
        instruction = f"load atomic {type_name(self._stored, 0)}, ptr {self.name} acquire, align {self.dtype.itemsize}"
        return Vec(self._stored, 0, *current().effect(instruction))

    def release(self, value: Vec) -> None:
        current().write(f"store atomic {value}, ptr {self.name} release, align {self.dtype.itemsize}")

    def increment(self) -> None:
        """Atomically adds 1, as a `release`."""
        current().effect(f"atomicrmw add ptr {self.name}, {type_name(self.dtype, 0)} 1 release")

    def swap_if(self, expected: Vec, replacement: Vec) -> Vec:
        """Atomically replaces the expected value. Says whether it was there."""
        pair, _ = current().effect(f"cmpxchg ptr {self.name}, {expected}, {replacement} acq_rel acquire")
        return Vec(BOOL, 0, *current().effect(f"extractvalue {{{expected.type}, i1}} {pair}, 1"))


def operand_words(count: int) -> list[Pointer]:
    """A kernel's first operands, as pointers to 64-bit words."""
    table = Pointer.at(arguments(1)[0], np.int64)
    return [Pointer.at((table + position).load(), np.int64) for position in range(count)]


def local(dtype: DTypeLike, count: int = 1) -> Pointer:
    """Scalars on the stack. Make them before any loop."""
    return Pointer(np.dtype(dtype), *current().effect(f"alloca {type_name(np.dtype(dtype), 0)}, i32 {count}"))


def perform(intrinsic: str, *operands: Pointer | Vec) -> None:
    """An LLVM intrinsic that has an effect and no result."""
    listed = ", ".join(f"ptr {x.name}" if isinstance(x, Pointer) else str(x) for x in operands)
    current().write(f"call void @llvm.{intrinsic}({listed})")


def observe(intrinsic: str, dtype: DTypeLike) -> Vec:
    """An LLVM intrinsic whose scalar result differs from call to call."""
    return Vec(dtype, 0, *current().effect(f"call {type_name(np.dtype(dtype), 0)} @llvm.{intrinsic}()"))


def invoke(address: Vec, *operands: Vec) -> Vec:
    """Calls the function at an address. The result means something only if it returns a 64-bit word."""
    instruction = f"call i64 {Pointer.at(address, np.uint8).name}({', '.join(map(str, operands))})"
    return Vec(np.int64, 0, *current().effect(instruction))


def call_kernel(symbol: str, addresses: Pointer, begin: Vec, end: Vec) -> None:
    """Calls another kernel of the same module."""
    address, _ = current().pure(f"ptrtoint ptr {addresses.name} to i64", [addresses])
    current().write(f"call void @{symbol}(i64 {address}, {begin}, {end})")
