"""Removes copies by computing a value where its copy would go: inside a padded or concatenated array, or an output."""

from collections import defaultdict

from litejit.graph.layout import Layout
from litejit.graph.nodes import Value
from litejit.graph.scalar import walk
from litejit.passes.schedule import Schedule
from litejit.passes.steps import Access, Jump, Label, PythonCall, Step, Task, map_reads


def place(schedule: Schedule) -> None:
    """Rewrites the steps so that each access is to a value with memory of its own."""
    placer = _Placer(schedule)
    kept = [step for position, step in reversed(list(enumerate(schedule.steps))) if not placer.absorb(position, step)]
    schedule.steps = [placer.relocated(step) for step in reversed(kept)]


class _Placer:
    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.homes: dict[Value, Access] = {}
        self.fixed = {*schedule.inputs, *schedule.outputs, *schedule.variables.values()}
        """The values that must stay whole, in their own memory."""
        self.touches: dict[Value, list[tuple[int, Access]]] = defaultdict(list)
        self.indexed: set[Value] = set()
        self.blocks = [0]
        """For each step, which stretch without jumps or labels it is in."""
        for position, step in enumerate(schedule.steps):
            self.blocks.append(self.blocks[-1] + isinstance(step, Label | Jump))
            for access in step.accesses:
                self.touches[access.value].append((position, access))
            if isinstance(step, Task):
                self.indexed.update(part.detail.value for part in walk(step.formula) if part.op == "gather")

    def absorb(self, position: int, step: Step) -> bool:
        """If the step is a copy that its source can do without, gives the source a new home."""
        if not isinstance(step, Task) or step.formula.op != "load":
            return False
        source, destination = step.formula.detail, self.resolve(step.output)
        value = source.value
        if value.constant is not None or value in self.fixed or value in self.homes:
            return False
        if value in self.schedule.rewritten and not self._ends_as_output(source, destination, position):
            return False
        if destination.value in self.schedule.rewritten and not self._is_free(destination.value, value, position):
            return False
        home = _home(source, destination)
        if home is None or (value in self.indexed and not home.layout.is_contiguous):
            return False
        if not all(_stays_quick(access, home) for _, access in self.touches[value]):
            return False
        self.homes[value] = home
        if value in self.schedule.rewritten:
            self.schedule.rewritten.add(destination.value)
        if destination.value in self.schedule.rewritten:
            self.touches[destination.value] += self.touches[value]
        return True

    def _ends_as_output(self, source: Access, destination: Access, copy: int) -> bool:
        """Whether the copy is the last that touches its source, and puts it in an output just as it is."""
        is_last = self.touches[source.value][-1][0] == copy
        return is_last and source.is_whole and destination.is_whole and destination.value in self.schedule.outputs

    def _is_free(self, destination: Value, value: Value, copy: int) -> bool:
        """Whether nothing else touches a destination that is rewritten while the value lives."""
        first, last = self.touches[value][0][0], self.touches[value][-1][0]
        others = (position for position, _ in self.touches[destination] if position != copy)
        return self.blocks[first] == self.blocks[last] and not any(first <= position <= last for position in others)

    def resolve(self, access: Access) -> Access:
        resolved = self.homes[access.value].through(access.layout) if access.value in self.homes else access
        assert resolved is not None
        return resolved

    def relocated(self, step: Step) -> Step:
        match step:
            case Task():
                return Task(self.resolve(step.output), map_reads(step.formula, self.resolve), step.origins)
            case PythonCall():
                step.inputs, step.outputs = ([*map(self.resolve, group)] for group in (step.inputs, step.outputs))
            case Jump(condition=Access() as condition):
                step.condition = self.resolve(condition)
        return step


def _home(source: Access, destination: Access) -> Access | None:
    """Where the source's value must lie for a copy to change nothing, if the copy reads each element once."""
    order = sorted(range(len(source.layout.shape)), key=lambda axis: -source.layout.strides[axis])
    if not Access(source.value, source.layout.transposed(order)).is_whole:
        return None
    return Access(destination.value, destination.layout.transposed(order))


def _stays_quick(access: Access, home: Access) -> bool:
    """Whether the access can still be described, with its neighbouring elements still next to each other."""
    moved = home.through(access.layout)
    return moved is not None and (_unit_axes(access.layout) <= _unit_axes(moved.layout) or access.value.size < 16)


def _unit_axes(layout: Layout) -> set[int]:
    return {axis for axis, stride in enumerate(layout.strides) if stride == 1 and layout.shape[axis] > 1}
