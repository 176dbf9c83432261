"""The text of one function.

An instruction without effects goes into the outermost loop that has its operands, and is written only
once. So kernels need not hoist or share anything by hand, and LLVM's optimiser need not run.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol


class Named(Protocol):
    @property
    def level(self) -> int:
        """How deep in scopes the value is defined."""


@dataclass
class _Scope:
    floor: int
    """Instructions leave this scope no further than that level."""
    lines: list[str] = field(default_factory=list)
    known: dict[str, str] = field(default_factory=dict)


_current: ContextVar[Function] = ContextVar("function")
current = _current.get


class Function:
    def __init__(self) -> None:
        self._scopes = [_Scope(0)]
        self._names = 0
        self.block = "entry"
        """The label of the basic block that is being written."""

    @contextmanager
    def writing(self) -> Iterator[Function]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    def text(self, name: str, parameters: int, returns: str | None = None) -> str:
        """The parameters and the result are 64-bit integers."""
        signature = ", ".join(f"i64 %p{position}" for position in range(parameters))
        head = f"define {'i64' if returns else 'void'} @{name}({signature}) #0 {{"
        return "\n".join(
            [head, "entry:", *self._scopes[0].lines, f"ret i64 {returns}" if returns else "ret void", "}\n"]
        )

    @property
    def level(self) -> int:
        return len(self._scopes) - 1

    def fresh(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def pure(self, instruction: str, operands: Iterable[Named], hoist: bool = True) -> tuple[str, int]:
        """The name and level of the instruction's result."""
        level = max(self._scopes[-1].floor, *(x.level for x in operands), 0) if hoist else self.level
        scope = self._scopes[level]
        if instruction not in scope.known:
            scope.known[instruction] = name = f"%{self.fresh()}"
            scope.lines.append(f"{name} = {instruction}")
        return scope.known[instruction], level

    def effect(self, instruction: str) -> tuple[str, int]:
        """As `pure`, for an instruction that must run here, each time."""
        name = f"%{self.fresh()}"
        self.write(f"{name} = {instruction}")
        return name, self.level

    def write(self, *lines: str) -> None:
        self._scopes[-1].lines.extend(lines)

    def begin_block(self, label: str) -> None:
        self.write(f"{label}:")
        self.block = label

    @contextmanager
    def scope(self, may_be_skipped: bool) -> Iterator[list[str]]:
        """Yields the lines of an inner scope. They follow whatever was hoisted out of it."""
        inner = _Scope(self.level + 1 if may_be_skipped else self._scopes[-1].floor)
        self._scopes.append(inner)
        yield inner.lines
        self._scopes.pop()
        self.write(*inner.lines)
