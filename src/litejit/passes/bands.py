"""Runs consecutive tasks band by band, so that what passes between them stays in the cache.

Each task is cut into equal bands along its first axis. That is sound if, of each value that the tasks
write, a band touches only its own share.
"""

import functools
import math
from collections import defaultdict
from typing import NamedTuple

from litejit.graph.layout import Layout
from litejit.graph.nodes import Value
from litejit.graph.scalar import Expr, rewrite, walk
from litejit.passes.machine import L2_BYTES, Machine
from litejit.passes.schedule import Schedule
from litejit.passes.steps import READS, Access, Band, Chain, Step, Task, core_of

LARGE_BYTES = L2_BYTES // 4
"""A smaller value stays in the cache anyway. Where the shared cache is quick, so does a larger one."""
SHARED_BYTES = 8 << 10
"""With threads, a band also keeps its values on one core, and its tasks need no barrier."""
BAND_BYTES = L2_BYTES // 8
MOST_STEPS = 24
LEAST_ROWS = 24
"""A product with fewer rows in a band would wait for its weights."""


def run_in_bands(schedule: Schedule, machine: Machine, threads: int) -> None:
    steps, spans = schedule.steps, defaultdict[Value, list[int]](list)
    for position, step in enumerate(steps):
        for access in step.accesses:
            spans[access.value].append(position)
    whole = {*schedule.inputs, *schedule.outputs, *schedule.rewritten}
    ends = {value: (found[0], found[-1]) for value, found in spans.items() if value not in whole}
    large = SHARED_BYTES if threads > 1 else LARGE_BYTES * (8 if machine.far_bytes >= 32 else 1)
    result, first = list[Step](), 0
    while first < len(steps):
        replacement, first = _longest_chain(steps, first, ends, large, threads)
        result += replacement
    schedule.steps = result


class _Cut(NamedTuple):
    task: Task
    axis: int
    rows: int
    """How many bands it can have and stay efficient."""

    @property
    def extent(self) -> int:
        return self.task.output.layout.shape[self.axis]


def _longest_chain(
    steps: list[Step], first: int, ends: dict[Value, tuple[int, int]], large: int, threads: int
) -> tuple[list[Step], int]:
    """What replaces the steps from the first on, and where it ends.

    A chain grows while a large value that it made is still to be read. Tasks that have nothing to do with
    it go before it.
    """
    cuts, before, best = list[_Cut](), list[Task](), ([steps[first]], first + 1)
    for last, step in enumerate(steps[first : first + MOST_STEPS], first):
        if not isinstance(step, Task):
            break
        if cuts and not any(_depend(cut.task, step) for cut in cuts):
            before.append(step)
            continue
        if (cut := _cut(step)) is None:
            break
        cuts.append(cut)
        made = {cut.task.output.value for cut in cuts} - {task.output.value for task in before}
        made = {value for value in made if value in ends and ends[value][0] >= first}
        private = {value for value in made if ends[value][1] <= last}
        if any(_bytes(value) >= large and ends[value][1] == last for value in private):
            if (chain := _chain(cuts, private, threads)) is None:
                break
            best = [*before, chain], last + 1
        if not any(_bytes(value) >= large for value in made - private):
            break
    return best


def _depend(a: Task, b: Task) -> bool:
    return any(x.value is writer.output.value for writer, other in ((a, b), (b, a)) for x in other.accesses)


def _cut(step: Task) -> _Cut | None:
    if any(part.op == "scatter" for part in walk(step.formula)):
        return None
    shape, core = step.output.layout.shape, core_of(step.formula)
    axis = next((axis for axis, extent in enumerate(shape) if extent > 1), None)
    if axis is None or core is None or core.op == "reduce":
        return None if axis is None else _Cut(step, axis, shape[axis])
    if core.op != "product":
        return _Cut(step, axis, shape[axis] // (2 if core.op == "depthwise" else 1)) if axis < 2 else None
    weights = core.args[1].detail
    if axis == len(shape) - 1 or (not weights.layout.strides[axis] and _bytes(weights.value) > L2_BYTES // 2):
        return None
    rows = math.prod(extent for extent, stride in zip(shape[:-1], weights.layout.strides, strict=False) if not stride)
    return _Cut(step, axis, shape[axis] if weights.layout.strides[axis] else rows // LEAST_ROWS)


def _chain(cuts: list[_Cut], private: set[Value], threads: int) -> Chain | None:
    common, most = math.gcd(*(cut.extent for cut in cuts)), min(cut.rows for cut in cuts)
    counts = [n for n in range(2, min(common, most, 4096) + 1) if common % n == 0]
    counts = [n for n in counts if n % threads == 0 or n > 8 * threads]
    if not counts:
        return None
    count = next((n for n in counts if max(map(_bytes, private)) <= n * BAND_BYTES), counts[-1])
    written = {cut.task.output.value for cut in cuts}
    if any(e.op == "gather" and e.detail.value in written for cut in cuts for e in walk(cut.task.formula)):
        return None
    bands = [_band(cut, count) for cut in cuts]
    shares: dict[Value, int] = {}
    reaches: dict[Value, list[int]] = defaultdict(list)
    for band, advances in bands:
        if len({(access.value, access.layout.offset) for access in band.accesses}) < len(set(band.accesses)):
            return None
        for access in (access for access in band.accesses if access.value in written):
            if shares.setdefault(access.value, advances[access]) != advances[access]:
                return None
            reaches[access.value] += access.layout.reach()
    users = {value: sum(any(a.value is value for a in band.accesses) for band, _ in bands) for value in written}
    if any(max(found) - min(found) >= shares[value] and users[value] > 1 for value, found in reaches.items()):
        return None
    return Chain(
        [Band(task, {(x, at.offset): step for (x, at), step in advances.items()}) for task, advances in bands],
        count,
        private,
        cuts[-1].task.shape,
    )


def _band(cut: _Cut, count: int) -> tuple[Task, dict[Access, int]]:
    """The task's first band, and by how many elements each of its accesses moves from band to band."""
    size, core = cut.extent // count, core_of(cut.task.formula)
    unsliced = core.args[1] if core is not None and core.op == "depthwise" else None
    advances: dict[Access, int] = {}

    @functools.cache
    def sliced(access: Access) -> Access:
        layout: Layout = access.layout.sliced([slice(None)] * cut.axis + [slice(size)])
        advances[part := Access(access.value, layout)] = size * layout.strides[cut.axis]
        return part

    def rule(expr: Expr) -> Expr:
        if expr is unsliced:
            advances[expr.detail] = 0
        is_sliced = expr.op in READS and expr is not unsliced
        return Expr(expr.op, expr.dtype, expr.args, sliced(expr.detail)) if is_sliced else expr

    return Task(sliced(cut.task.output), rewrite(cut.task.formula, rule), cut.task.origins), advances


def _bytes(value: Value) -> int:
    return value.size * value.dtype.itemsize
