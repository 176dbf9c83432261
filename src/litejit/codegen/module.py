"""Collects the kernels of one program."""

import math
from collections.abc import Container
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from litejit.codegen.describe import describe
from litejit.codegen.kernels import strings
from litejit.codegen.kernels.chain import Link, chain
from litejit.codegen.kernels.depthwise import Depthwise
from litejit.codegen.kernels.elementwise import elementwise, scatter
from litejit.codegen.kernels.frame import Frame, Kernel
from litejit.codegen.kernels.product import Product
from litejit.codegen.kernels.reduction import reduction
from litejit.codegen.kernels.transform import transform
from litejit.codegen.language import Function
from litejit.codegen.language.linkage import declaration
from litejit.codegen.protocol import IMPORTS
from litejit.codegen.targets import Target
from litejit.graph.nodes import Value
from litejit.graph.scalar import Array, walk
from litejit.passes.steps import Access, Chain, PythonCall, Task, constant_access, core_of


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
        self._written: dict[Kernel | tuple[Link, ...] | str, _Written] = {}

    def add(self, step: Task | Chain | PythonCall) -> Call:
        if isinstance(step, PythonCall):
            return self._add_host(step)
        return self._add_task(step) if isinstance(step, Task) else self._add_chain(step)

    def _add_host(self, step: PythonCall) -> Call:
        if step.kernel not in self._written:
            self.functions["imports"] = "\n".join(map(declaration, IMPORTS))
            with Function().writing() as function:
                strings.KERNELS[step.kernel]()
            self._written[step.kernel] = _Written(self._define(function), 0, {})
        return Call(self._written[step.kernel].symbol, step.accesses, step.outputs[0].layout.size, Work(0))

    def _add_chain(self, step: Chain) -> Call:
        calls, links = list[Call](), list[Link]()
        for task, advances in step.bands:
            calls.append(call := self._add_task(task, {value for (value, _), advance in advances.items() if advance}))
            moves = ((advances.get((x, at.offset), 0) * x.dtype.itemsize, x in step.private) for x, at in call.operands)
            links.append(Link(call.symbol, call.items, tuple(moves)))
        if (key := tuple(links)) not in self._written:
            with Function().writing() as function:
                chain(links)
            self._written[key] = _Written(self._define(function), 0, {})
        size = max(call.work.element_size for call in calls)
        macs = sum(call.work.macs * call.work.element_size // size for call in calls if size)
        work = Work(step.count * sum(call.work.cycles for call in calls), step.count * macs, size)
        return Call(self._written[key].symbol, [x for call in calls for x in call.operands], step.count, work)

    def _add_task(self, task: Task, moving: Container[Value] = ()) -> Call:
        kernel, operands = describe(task, self.target.machine, moving)
        if kernel not in self._written:
            self._written[kernel] = self._write(kernel)
        written = self._written[kernel]
        for position, order in written.orders.items():
            value, layout = operands[position]
            assert value.constant is not None
            operands[position] = constant_access(value.constant.ravel()[layout.offset + order])
        return Call(written.symbol, operands, written.items, self._work(kernel))

    def _write(self, kernel: Kernel) -> _Written:
        scales = any(part.op == "scale" for part in walk(kernel.formula))
        with Function().writing() as function, self.target.truncating() if scales else nullcontext():
            frame, core = Frame(kernel, self.target), core_of(kernel.formula)
            if core is None:
                (scatter if kernel.formula.op == "scatter" else elementwise)(frame)
            elif core.op in ("reduce", "transform"):
                (reduction if core.op == "reduce" else transform)(frame, core)
            else:
                (Product if core.op == "product" else Depthwise)(frame, core).write()
        orders = {position: np.concatenate(order) for position, order in frame.orders.items()}
        return _Written(self._define(function), frame.item_count, orders)

    def _define(self, function: Function) -> str:
        symbol = f"kernel{len(self.functions)}"
        self.functions[symbol] = function.text(symbol, parameters=3)
        return symbol

    def _work(self, kernel: Kernel) -> Work:
        size, core, lanes = math.prod(kernel.shape), core_of(kernel.formula), self.target.machine.lanes
        cycles = size * (len(walk(kernel.formula)) / 4 + kernel.formula.dtype.itemsize / 2) / lanes
        if core is None:
            return Work(cycles)
        if core.op == "transform":
            return Work(cycles + 4 * size / lanes)
        if core.op == "reduce":
            return Work(cycles + size * math.prod(core.detail[1]) * len(walk(core)) / 2 / lanes)
        x = kernel.operands[core.args[0].detail]
        macs = size * math.prod(x.shape[-(core.detail or 2) :])
        peak = 2 * lanes * self.target.machine.group(x.dtype.itemsize)
        return Work(cycles + macs / peak, macs, x.dtype.itemsize)
