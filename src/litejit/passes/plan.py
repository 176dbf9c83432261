"""Runs the passes in order."""

from dataclasses import dataclass, replace

from litejit.format import limits
from litejit.graph.nodes import Graph, Value, blame
from litejit.passes.bands import run_in_bands
from litejit.passes.factoring import factor_products
from litejit.passes.fallback import python_parts, with_fallbacks
from litejit.passes.hoisting import hoist_row_products
from litejit.passes.machine import Machine
from litejit.passes.memory import Buffer, pack
from litejit.passes.placement import place
from litejit.passes.products import pack_products
from litejit.passes.schedule import Schedule, schedule
from litejit.passes.sharing import share_equal_nodes
from litejit.passes.signs import store_bytes_as
from litejit.passes.simplify import simplify
from litejit.passes.steps import Jump, Label, Task
from litejit.passes.winograd import apply_winograd


@dataclass
class Plan:
    schedule: Schedule
    offsets: dict[Value, int]
    """Where each value that lives in the arena begins, in bytes."""
    arena_size: int


def plan(graph: Graph, machine: Machine, threads: int = 1) -> Plan:
    graph = with_fallbacks(graph)
    parts = {part: position for position, part in enumerate(python_parts(graph))}
    graph = apply_winograd(hoist_row_products(factor_products(share_equal_nodes(graph))), machine)
    if machine.multiplies_bytes:
        graph = store_bytes_as(machine.byte_type, graph)
    scheduled = schedule(pack_products(graph, machine), parts)
    for position, step in enumerate(scheduled.steps):
        if isinstance(step, Task):
            with blame(step.origins[-1]):
                limits.check_shape(step.output.layout.shape, limits.MAX_WORKING_RANK)
            scheduled.steps[position] = replace(step, formula=simplify(step.formula, machine))
    place(scheduled)
    run_in_bands(scheduled, machine, threads)
    buffers = _lifetimes(scheduled)
    offsets, size = pack(list(buffers.values()))
    with blame("the model's intermediate tensors"):
        limits.check_count("bytes", size, limits.MAX_ARENA_BYTES)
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
            used = (value for inner in scheduled.steps[top:position] for value, _ in inner.accesses)
            buffers |= {x: buffers[x]._replace(last=position) for x in used if x in buffers and buffers[x].first < top}
    return buffers
