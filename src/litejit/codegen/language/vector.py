"""Typed vectors and their operators. A vector may be wider than a register, and one of 0 lanes is a scalar."""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from litejit.codegen.language.function import current
from litejit.graph.scalar import BOOL, DType

UNUSED = -1
"""In a shuffle, a lane whose value does not matter."""

_INTEGER = {"add": "add", "sub": "sub", "mul": "mul", "and": "and", "or": "or", "xor": "xor", "shl": "shl"}
_INSTRUCTIONS = {
    "f": {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
    | {"eq": "fcmp oeq", "ne": "fcmp une", "lt": "fcmp olt", "le": "fcmp ole"},
    "i": _INTEGER
    | {
        "div": "sdiv",
        "rem": "srem",
        "shr": "ashr",
        "eq": "icmp eq",
        "ne": "icmp ne",
        "lt": "icmp slt",
        "le": "icmp sle",
    },
    "u": _INTEGER
    | {
        "div": "udiv",
        "rem": "urem",
        "shr": "lshr",
        "eq": "icmp eq",
        "ne": "icmp ne",
        "lt": "icmp ult",
        "le": "icmp ule",
    },
}


@functools.cache
def type_name(dtype: DType, lanes: int) -> str:
    element = {"f": "float", "d": "double", "?": "i1"}.get(dtype.char, f"i{8 * dtype.itemsize}")
    return f"<{lanes} x {element}>" if lanes else element


def _operator(op: str, swapped: bool = False) -> Callable[[Vec, Operand], Vec]:
    return lambda a, b: a.like(b).binary(op, a) if swapped else a.binary(op, b)


class Vec:
    __slots__ = ("dtype", "lanes", "level", "name", "shuffled")

    def __init__(self, dtype: DTypeLike, lanes: int, name: str, level: int = 0) -> None:
        self.dtype, self.lanes, self.name, self.level = np.dtype(dtype), lanes, name, level
        self.shuffled: tuple[Vec, Sequence[int]] | None = None
        """The vector and lanes that this one was picked from, so that shuffles of shuffles merge."""

    @property
    def type(self) -> str:
        return type_name(self.dtype, self.lanes)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def like(self, other: Operand) -> Vec:
        """A number as a vector of this type."""
        return other if isinstance(other, Vec) else constant(other, self.dtype, self.lanes)

    def binary(self, op: str, other: Operand) -> Vec:
        if (
            not isinstance(other, Vec)
            and self.dtype.kind == "i"
            and (op, other) in (("add", 0), ("mul", 1), ("div", 1))
        ):
            return self
        other = self.like(other)
        assert (other.dtype, other.lanes) == (self.dtype, self.lanes), f"{op} of {self.type} and {other.type}"
        instruction = _INSTRUCTIONS[self.dtype.kind.replace("b", "u")][op]
        return _result(
            BOOL if "cmp" in instruction else self.dtype, self.lanes, f"{instruction} {self}, {other.name}", self, other
        )

    def __neg__(self) -> Vec:
        return _result(self.dtype, self.lanes, f"fneg {self}", self) if self.dtype.kind == "f" else 0 - self

    def frozen(self) -> Vec:
        """The same vector with some fixed value in each undefined lane, which could otherwise defeat a guard."""
        return _result(self.dtype, self.lanes, f"freeze {self}", self) if self.name[0] == "%" else self

    def pinned(self, registers: str) -> Vec:
        """The same value, here, in a class of registers. LLVM neither looks through this nor moves loads past it."""
        passed = f'call {self.type} asm sideeffect "", "={registers},0"({self}) nounwind'
        return Vec(self.dtype, self.lanes, *current().effect(passed))

    def intrinsic(self, name: str, *others: Operand) -> Vec:
        """One of LLVM's portable functions whose operands and result have one type."""
        return call(name, self.dtype, self.lanes, self, *map(self.like, others))

    def at_least(self, other: Operand) -> Vec:
        """The maximum. NaN in this vector stays, and NaN in the other is ignored."""
        if self.dtype.kind == "f":
            return select(self < other, self.like(other), self)
        return self.intrinsic("smax" if self.dtype.kind == "i" else "umax", other)

    def at_most(self, other: Operand) -> Vec:
        if self.dtype.kind == "f":
            return select(self > other, self.like(other), self)
        return self.intrinsic("smin" if self.dtype.kind == "i" else "umin", other)

    def convert(self, dtype: DTypeLike) -> Vec:
        """Converts as C does. A float must fit the integer type."""
        old, new = self.dtype, np.dtype(dtype)
        if new == BOOL and old != BOOL:
            return self.binary("ne", 0)
        if type_name(old, 0) == type_name(new, 0):
            return Vec(new, self.lanes, self.name, self.level)
        if old.kind == "f":
            narrowing = "fpext" if new.itemsize > old.itemsize else "fptrunc"
            instruction = {"f": narrowing, "i": "fptosi", "u": "fptoui"}[new.kind]
        elif new.kind == "f":
            instruction = "sitofp" if old.kind == "i" else "uitofp"
        else:
            instruction = "trunc" if new.itemsize < old.itemsize else "sext" if old.kind == "i" else "zext"
        return _result(new, self.lanes, f"{instruction} {self} to {type_name(new, self.lanes)}", self)

    def widened_halves(self) -> Vec:
        """float16 lanes, which are otherwise only bits, as float32. Only for a machine that `widens_halves`."""
        halves = f"<{self.lanes} x half>"
        bits = _result(np.float16, self.lanes, f"bitcast {self} to {halves}", self)
        return _result(np.float32, self.lanes, f"fpext {halves} {bits.name} to <{self.lanes} x float>", bits)

    def reinterpret(self, dtype: DTypeLike) -> Vec:
        """The same bits as lanes of another type."""
        new = np.dtype(dtype)
        if BOOL in (self.dtype, new):
            return self.convert(new)
        lanes = self.lanes * self.dtype.itemsize // new.itemsize
        if type_name(new, lanes) == self.type:
            return Vec(new, lanes, self.name, self.level)
        return _result(new, lanes, f"bitcast {self} to {type_name(new, lanes)}", self)

    def shuffle(self, lanes: Sequence[int], other: Vec | None = None) -> Vec:
        """Picks lanes from this vector followed by the other."""
        if other is None and self.shuffled is not None:
            source, picked = self.shuffled
            return source.shuffle([UNUSED if lane == UNUSED else picked[lane] for lane in lanes])
        if len(lanes) == self.lanes and all(lane in (position, UNUSED) for position, lane in enumerate(lanes)):
            return self
        second = other or Vec(self.dtype, self.lanes, "poison")
        result = _result(self.dtype, len(lanes), f"shufflevector {self}, {second}, {_mask(tuple(lanes))}", self, second)
        result.shuffled = None if other else (self, lanes)
        return result

    def part(self, start: int, count: int) -> Vec:
        """Consecutive lanes. Those beyond the end are undefined."""
        return self.shuffle([lane if lane < self.lanes else UNUSED for lane in range(start, start + count)])

    def split(self, lanes: int) -> list[Vec]:
        return [self.part(start, lanes) for start in range(0, self.lanes, lanes)]

    def lane(self, position: int) -> Vec:
        return _result(self.dtype, 0, f"extractelement {self}, i32 {position}", self)

    __add__, __radd__ = _operator("add"), _operator("add")
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul")
    __floordiv__, __mod__ = _operator("div"), _operator("rem")
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("shr")
    __lt__, __gt__ = _operator("lt"), _operator("lt", True)
    __le__, __ge__ = _operator("le"), _operator("le", True)
    equals, differs = _operator("eq"), _operator("ne")


Operand: TypeAlias = Vec | int | float


def _result(dtype: DTypeLike, lanes: int, instruction: str, *operands: Vec) -> Vec:
    return Vec(dtype, lanes, *current().pure(instruction, operands))


@functools.lru_cache(maxsize=4096)
def _mask(lanes: tuple[int, ...]) -> str:
    return f"<{len(lanes)} x i32> <{', '.join('i32 poison' if lane == UNUSED else f'i32 {lane}' for lane in lanes)}>"


def _number(value: Any, dtype: DType) -> str:
    if dtype.char in "fd":
        return f"0x{struct.pack('>d', dtype.type(value)).hex()}"
    return str(int(value))


def constant(value: Any, dtype: DTypeLike, lanes: int = 0) -> Vec:
    """One number in every lane, or a sequence with a number for each."""
    dtype = np.dtype(dtype)
    element = type_name(dtype, 0)
    if np.ndim(value):
        return Vec(dtype, len(value), f"<{', '.join(f'{element} {_number(each, dtype)}' for each in value)}>")
    return Vec(dtype, lanes, f"splat ({element} {_number(value, dtype)})" if lanes else _number(value, dtype))


def select(condition: Vec, chosen: Vec, otherwise: Operand) -> Vec:
    other = chosen.like(otherwise)
    return _result(chosen.dtype, chosen.lanes, f"select {condition}, {chosen}, {other}", condition, chosen, other)


def call(name: str, dtype: DTypeLike, lanes: int, *operands: Vec) -> Vec:
    """An LLVM intrinsic without effects."""
    instruction = f"call {type_name(np.dtype(dtype), lanes)} @llvm.{name}({', '.join(map(str, operands))})"
    return _result(dtype, lanes, instruction, *operands)


def concatenate(parts: Sequence[Vec]) -> Vec:
    """Joins vectors of one type. If their number is not a power of two, undefined lanes make it one."""
    while len(parts) > 1:
        pairs = [(parts[i], parts[i + 1] if i + 1 < len(parts) else None) for i in range(0, len(parts), 2)]
        parts = [a.shuffle(range(2 * a.lanes), b) if b else a.part(0, 2 * a.lanes) for a, b in pairs]
    return parts[0]


def per_register(function: Callable[..., Vec], lanes: int, *vectors: Vec) -> Vec:
    """Applies a function of exactly so many lanes to vectors of any width."""
    pieces = zip(*(vector.split(lanes) for vector in vectors), strict=True)
    return concatenate([function(*piece) for piece in pieces]).part(0, vectors[0].lanes)
