"""Compiles a graph into a program."""

import dataclasses
from collections import Counter
from collections.abc import Iterator

import numpy as np

from litejit.codegen.module import Module
from litejit.codegen.targets import TARGETS
from litejit.evaluate import padded_zeros
from litejit.evaluate.arrays import OVERREAD, guard_mode
from litejit.graph.nodes import Graph, Type, Value
from litejit.graph.scalar import Array, walk
from litejit.native import Cpu
from litejit.native.llvm import compile_object
from litejit.passes.memory import aligned
from litejit.passes.plan import Plan, plan
from litejit.passes.schedule import Schedule
from litejit.passes.steps import Access, Chain, Jump, Label, PythonCall, Task
from litejit.runtime.program import (
    ARENA,
    CONSTANTS,
    FIRST_ARRAY,
    WEIGHTS,
    Outline,
    Program,
    PythonStep,
    Region,
    Step,
    Weights,
)

LARGE_WEIGHTS = 1 << 15
LEAST_CACHE_BYTES = 1 << 15


def compile_graph(graph: Graph, outline: Outline, cpu: Cpu, threads: int) -> Program:
    program, kernels = write_program(graph, outline, cpu, threads)
    return dataclasses.replace(program, code=compile_object(kernels, cpu)) if kernels else program


def write_program(graph: Graph, outline: Outline, cpu: Cpu, threads: int = 1) -> tuple[Program, list[str]]:
    """The program without its machine code, and the text of its kernels."""
    module = Module(TARGETS[cpu.target](cpu.features, cpu.tuning))
    planned = plan(graph, module.target.machine, threads)
    memory, steps, calls = _Memory(planned), list[Step](), list[PythonStep]()
    positions, count = {}, 0
    for step in planned.schedule.steps:
        positions[step], count = count, count + (not isinstance(step, Label))
    for step in planned.schedule.steps:
        following = len(steps) + 1
        match step:
            case Task() | Chain():
                call = module.add(step)
                operands = tuple(map(memory.address, call.operands))
                origin, shape = ", ".join(step.origins), step.shape
                steps.append(Step(following, origin, call.symbol, operands, call.items, *call.work, shape))
            case PythonCall() if step.kernel and all(x.layout.is_contiguous for x in step.accesses):
                call = module.add(step)
                steps.append(
                    Step(following, step.origin, call.symbol, tuple(map(memory.address, call.operands)), call.items)
                )
            case PythonCall():
                steps.append(Step(following, step.origin, python=len(calls)))
                inputs, outputs = ([*map(memory.region, group)] for group in (step.inputs, step.outputs))
                calls.append(PythonStep(step.function, inputs, outputs, step.message))
            case Jump(label, None):
                steps.append(Step(positions[label]))
            case Jump(label, Access() as condition, when):
                if_set, if_clear = (positions[label], following) if when else (following, positions[label])
                steps.append(Step(if_set, flag=memory.address(condition), if_clear=if_clear))
    keys = list(planned.schedule.variables)
    constants, weights = memory.blobs[CONSTANTS], memory.blobs[WEIGHTS]
    stored = constants.joined(), Weights.of(weights.joined()) if weights.size else None
    caches = [(memory.address(taken)[0], memory.address(given)[0]) for taken, given in _caches(planned.schedule)]
    program = Program(outline, steps, calls, planned.arena_size, keys, memory.objects, caches, b"", *stored)
    return program, list(module.functions.values())


class _Memory:
    """Gives each value its space and its start there."""

    def __init__(self, planned: Plan) -> None:
        schedule = planned.schedule
        arrays = [*schedule.inputs, *schedule.outputs, *schedule.variables.values()]
        self._is_guarded = bool(guard_mode())
        self._places = {value: (ARENA, offset) for value, offset in planned.offsets.items() if not self._is_guarded}
        self._places |= {value: (space, 0) for space, value in enumerate(arrays, FIRST_ARRAY)}
        self._first_object = FIRST_ARRAY + len(arrays)
        self.objects: list[tuple[int, int | None] | Value] = []
        self._python_parts = schedule.python_parts
        self.blobs = {CONSTANTS: _Blob(), WEIGHTS: _Blob()}
        self._weights = {value for step in schedule.steps for value in _weights_of(step) if value.size >= LARGE_WEIGHTS}

    def address(self, access: Access) -> tuple[int, int]:
        space, start = self._place(access.value)
        return space, start + access.layout.offset * access.value.dtype.itemsize

    def region(self, access: Access) -> Region:
        return Region(*self._place(access.value), access.value.dtype, access.layout)

    def _place(self, value: Value) -> tuple[int, int]:
        if value not in self._places:
            is_alone = value.dtype.hasobject or self._is_guarded
            self._places[value] = self._new_objects(value) if is_alone else self._new_constant(value)
        return self._places[value]

    def _new_objects(self, value: Value) -> tuple[int, int]:
        self.objects.append((value.size, self._python_parts.get(value)) if value.dtype.hasobject else value)
        return self._first_object + len(self.objects) - 1, 0

    def _new_constant(self, value: Value) -> tuple[int, int]:
        space = WEIGHTS if value in self._weights else CONSTANTS
        assert value.constant is not None
        return space, self.blobs[space].add(value.constant)


class _Blob:
    """Constants, one after another."""

    def __init__(self) -> None:
        self.size = 0
        self._parts: dict[object, tuple[int, Array]] = {}

    def add(self, array: Array) -> int:
        identity = array.ctypes.data, array.shape, array.strides, array.dtype
        if identity not in self._parts:
            self._parts[identity] = self.size, array
            self.size += aligned(array.nbytes)
        return self._parts[identity][0]

    def joined(self) -> memoryview:
        blob = padded_zeros(Type((self.size + OVERREAD,), np.dtype(np.uint8)))
        for start, array in self._parts.values():
            blob[start : start + array.nbytes].view(array.dtype).reshape(array.shape)[...] = array
        return blob.data


def _weights_of(step: object) -> Iterator[Value]:
    """The weights of products, and the tables of gathers."""
    for task in [band.task for band in step.bands] if isinstance(step, Chain) else [step]:
        for part in walk(task.formula) if isinstance(task, Task) else ():
            if part.op in ("product", "gather"):
                yield (part.args[1] if part.op == "product" else part).detail.value


def _caches(schedule: Schedule) -> Iterator[tuple[Access, Access]]:
    """The copies of an input to an output that is then updated, where nothing else reads the input."""
    uses = Counter(access.value for step in schedule.steps for access in step.accesses)
    fixed = {access.value for step in schedule.steps if isinstance(step, PythonCall | Jump) for access in step.accesses}
    inputs, outputs = set(schedule.inputs), schedule.rewritten.intersection(schedule.outputs) - fixed
    for step in schedule.steps:
        if (
            isinstance(step, Task)
            and step.formula.op == "load"
            and step.output.is_whole
            and step.formula.detail.is_whole
        ):
            taken, given = step.formula.detail.value, step.output.value
            is_large = taken.size * taken.dtype.itemsize >= LEAST_CACHE_BYTES
            if taken in inputs and uses[taken] == 1 and given in outputs and is_large and taken.dtype.isbuiltin == 1:
                outputs.remove(given)
                yield step.formula.detail, step.output
