"""Collects the kernels of one program."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from litejit.codegen.describe import describe
from litejit.codegen.kernels.depthwise import Depthwise
from litejit.codegen.kernels.elementwise import elementwise, scatter
from litejit.codegen.kernels.frame import Frame, Kernel
from litejit.codegen.kernels.product import Product
from litejit.codegen.kernels.reduction import reduction
from litejit.codegen.language import Function
from litejit.codegen.targets import Target
from litejit.graph.scalar import Array, walk
from litejit.passes.steps import Access, Task, constant_access, core_of


class Work(NamedTuple):
    cycles: float
    """A rough estimate, to tell whether the call is worth sharing among threads."""
    macs: int = 0
    element_size: int = 0
    """The size of the elements that are multiplied."""


@dataclass(frozen=True)
class Call:
    symbol: str
    operands: list[Access]
    items: int
    work: Work


@dataclass(frozen=True)
class _Written:
    symbol: str
    items: int
    orders: dict[int, Array]


class Module:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.functions: dict[str, str] = {}
        """The text of each function, by its symbol."""
        self._written: dict[Kernel, _Written] = {}

    def add(self, task: Task) -> Call:
        kernel, operands = describe(task, self.target.machine)
        if kernel not in self._written:
            self._written[kernel] = self._write(kernel)
        written = self._written[kernel]
        for position, order in written.orders.items():
            value, layout = operands[position]
            assert value.constant is not None
            operands[position] = constant_access(value.constant.ravel()[layout.offset + order])
        return Call(written.symbol, operands, written.items, self._work(kernel))

    def _write(self, kernel: Kernel) -> _Written:
        with Function().writing() as function:
            frame, core = Frame(kernel, self.target), core_of(kernel.formula)
            if core is None:
                (scatter if kernel.formula.op == "scatter" else elementwise)(frame)
            elif core.op == "reduce":
                reduction(frame, core)
            else:
                (Product if core.op == "product" else Depthwise)(frame, core).write()
        symbol = f"kernel{len(self.functions)}"
        self.functions[symbol] = function.text(symbol, parameters=3)
        return _Written(symbol, frame.item_count, {i: np.concatenate(order) for i, order in frame.orders.items()})

    def _work(self, kernel: Kernel) -> Work:
        size, core, lanes = math.prod(kernel.shape), core_of(kernel.formula), self.target.machine.lanes
        cycles = size * (len(walk(kernel.formula)) / 4 + kernel.formula.dtype.itemsize / 2) / lanes
        if core is None:
            return Work(cycles)
        if core.op == "reduce":
            return Work(cycles + size * math.prod(core.detail[1]) * len(walk(core)) / 2 / lanes)
        x = kernel.operands[core.args[0].detail]
        macs = size * math.prod(x.shape[-(core.detail or 2) :])
        peak = 2 * lanes * self.target.machine.group(x.dtype.itemsize)
        return Work(cycles + macs / peak, macs, x.dtype.itemsize)
