"""Runs the passes in order."""

from dataclasses import dataclass

from litejit.graph.nodes import Graph, Value
from litejit.passes.fallback import python_parts, with_fallbacks
from litejit.passes.machine import Machine
from litejit.passes.memory import Buffer, pack
from litejit.passes.placement import place
from litejit.passes.products import pack_products
from litejit.passes.schedule import Schedule, schedule
from litejit.passes.simplify import simplify
from litejit.passes.steps import Jump, Label, Task
from litejit.passes.unsigned import store_unsigned


@dataclass
class Plan:
    schedule: Schedule
    offsets: dict[Value, int]
    """Where each value that lives in the arena begins, in bytes."""
    arena_size: int


def plan(graph: Graph, machine: Machine) -> Plan:
    graph = with_fallbacks(graph)
    parts = {part: position for position, part in enumerate(python_parts(graph))}
    if machine.multiplies_bytes:
        graph = store_unsigned(graph)
    scheduled = schedule(pack_products(graph, machine), parts)
    for step in scheduled.steps:
        if isinstance(step, Task):
            step.formula = simplify(step.formula, machine)
    place(scheduled)
    buffers = _lifetimes(scheduled)
    offsets, size = pack(list(buffers.values()))
    return Plan(scheduled, dict(zip(buffers, offsets, strict=True)), size)


def _lifetimes(scheduled: Schedule) -> dict[Value, Buffer]:
    outside = {*scheduled.inputs, *scheduled.outputs, *scheduled.variables.values()}
    buffers: dict[Value, Buffer] = {}
    labels: dict[Label, int] = {}
    for position, step in enumerate(scheduled.steps):
        for value, _ in step.accesses:
            if value.constant is None and value not in outside and not value.dtype.hasobject:
                first = buffers[value].first if value in buffers else position
                buffers[value] = Buffer(value.size * value.dtype.itemsize, first, position)
        if isinstance(step, Label):
            labels[step] = position
        elif isinstance(step, Jump) and step.label in labels:
            # What a loop reads from before its top must last through every round.
            top = labels[step.label]
            buffers |= {value: b._replace(last=position) for value, b in buffers.items() if b.first < top <= b.last}
    return buffers
