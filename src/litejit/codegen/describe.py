"""Describes a task as a kernel with the fewest axes and no addresses, so that equal layers share their code."""

import math
from collections.abc import Container, Sequence

import numpy as np

from litejit.codegen.kernels.frame import Kernel, Operand
from litejit.graph.layout import Layout
from litejit.graph.nodes import Value
from litejit.graph.scalar import Expr, rewrite, walk
from litejit.passes.machine import Machine
from litejit.passes.steps import READS, Access, Task, constant_access, core_of, map_reads, reads_of


def describe(task: Task, machine: Machine, moving: Container[Value] = ()) -> tuple[Kernel, list[Access]]:
    """The kernel, and what each of its operands is in this task. The `moving` values differ from call to call."""
    output, formula = _merge_axes(task.output, task.formula)
    accesses: list[Access] = [output]

    def position(access: Access) -> int:
        accesses.append(access)
        return len(accesses) - 1

    def by_position(expr: Expr) -> Expr:
        if expr.op in READS:
            return Expr(expr.op, expr.dtype, expr.args, position(expr.detail))
        if expr.op != "lookup":
            return expr
        table, size = expr.data, expr.dtype.itemsize
        in_planes = expr.args[0].dtype == np.uint8 and len(table) == 256 and (size == 1 or machine.shuffles_bytes)
        table = table.view(np.uint8).reshape(-1, size).T.ravel().view(table.dtype) if in_planes else table
        return Expr(expr.op, expr.dtype, expr.args, (position(constant_access(table)), len(table), in_planes))

    formula = rewrite(formula, by_position)
    operands = (Operand(x.dtype, *layout[:2], x.constant is not None and x not in moving) for x, layout in accesses)
    return Kernel(formula, tuple(operands)), accesses


def _merge_axes(output: Access, formula: Expr) -> tuple[Access, Expr]:
    core, rank = core_of(formula), len(output.layout.shape)
    if core is not None and core.op in ("depthwise", "transform"):
        return output, formula
    layouts = [access.layout for access in (output, *reads_of(formula))]
    axes = [axis for axis in range(rank) if output.layout.shape[axis] != 1]
    if core is not None and core.op == "product":
        weight_strides = core.args[1].detail.layout.strides
        batch = _merged([axis for axis in axes if axis < rank - 1 and weight_strides[axis]], layouts)
        rows = _merged([axis for axis in axes if axis < rank - 1 and not weight_strides[axis]], layouts)
        outer, count = batch + [[]] * (2 - len(rows)) + rows, rank - 1
    else:
        if not any(part.op == "scatter" for part in walk(formula)):
            axes.sort(key=lambda axis: -abs(output.layout.strides[axis]))
        outer, count = _merged(axes, layouts) or [[]], rank
    inner: list[list[int]] | None = None
    if core is not None and core.op == "reduce":
        combiner, depth = core.detail
        deep = [layout for layout in layouts if len(layout.shape) > rank]
        inner = _merged([rank + axis for axis, extent in enumerate(depth) if extent != 1], deep) or [[]]
        extents = tuple(math.prod(depth[axis - rank] for axis in group) for group in inner)
        formula = rewrite(
            formula, lambda e: Expr(e.op, e.dtype, e.args, (combiner, extents)) if e.op == "reduce" else e
        )

    def regrouped(access: Access) -> Access:
        shape, strides, offset = access.layout
        groups = outer + (inner if inner and len(shape) > rank else [[axis] for axis in range(count, len(shape))])
        extents = tuple(math.prod(shape[axis] for axis in group) for group in groups)
        steps = tuple(strides[group[-1]] if extent != 1 else 0 for group, extent in zip(groups, extents, strict=True))
        return Access(access.value, Layout(extents, steps, offset))

    return regrouped(output), map_reads(formula, regrouped)


def _merged(axes: Sequence[int], layouts: Sequence[Layout]) -> list[list[int]]:
    """Groups the neighbouring axes that every layout walks as one."""
    groups: list[list[int]] = []
    for axis in axes:
        if groups and all(x.strides[groups[-1][-1]] == x.strides[axis] * x.shape[axis] for x in layouts):
            groups[-1].append(axis)
        else:
            groups.append([axis])
    return groups
