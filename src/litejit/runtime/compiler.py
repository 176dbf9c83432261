"""Compiles a graph into a program."""

import dataclasses

import numpy as np

from litejit.codegen.module import Module
from litejit.codegen.targets import TARGETS
from litejit.evaluate import padded_zeros
from litejit.evaluate.arrays import OVERREAD, guard_mode
from litejit.graph.nodes import Graph, Type, Value
from litejit.graph.scalar import Array
from litejit.native import Cpu
from litejit.native.llvm import compile_object
from litejit.passes.memory import aligned
from litejit.passes.plan import Plan, plan
from litejit.passes.steps import Access, Chain, Jump, Label, PythonCall, Task
from litejit.runtime.program import ARENA, CONSTANTS, FIRST_ARRAY, Outline, Program, PythonStep, Region, Step


def compile_graph(graph: Graph, outline: Outline, cpu: Cpu) -> Program:
    program, kernels = write_program(graph, outline, cpu)
    return dataclasses.replace(program, code=compile_object(kernels, cpu)) if kernels else program


def write_program(graph: Graph, outline: Outline, cpu: Cpu) -> tuple[Program, list[str]]:
    """The program without its machine code, and the text of its kernels."""
    module = Module(TARGETS[cpu.target](cpu.features))
    planned = plan(graph, module.target.machine)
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
    program = Program(outline, steps, calls, planned.arena_size, keys, memory.objects, b"", memory.constants())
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
        self._constants: list[tuple[int, Array]] = []
        self._constants_size = 0
        self._shared: dict[object, int] = {}

    def address(self, access: Access) -> tuple[int, int]:
        space, start = self._place(access.value)
        return space, start + access.layout.offset * access.value.dtype.itemsize

    def region(self, access: Access) -> Region:
        return Region(*self._place(access.value), access.value.dtype, access.layout)

    def constants(self) -> memoryview:
        blob = padded_zeros(Type((self._constants_size + OVERREAD,), np.dtype(np.uint8)))
        for start, array in self._constants:
            blob[start : start + array.nbytes].view(array.dtype).reshape(array.shape)[...] = array
        return blob.data

    def _place(self, value: Value) -> tuple[int, int]:
        if value not in self._places:
            is_alone = value.dtype.hasobject or self._is_guarded
            self._places[value] = self._new_objects(value) if is_alone else self._new_constant(value)
        return self._places[value]

    def _new_objects(self, value: Value) -> tuple[int, int]:
        self.objects.append((value.size, self._python_parts.get(value)) if value.dtype.hasobject else value)
        return self._first_object + len(self.objects) - 1, 0

    def _new_constant(self, value: Value) -> tuple[int, int]:
        array = value.constant
        assert array is not None
        identity = array.ctypes.data, array.shape, array.strides, array.dtype
        if identity not in self._shared:
            self._shared[identity] = self._constants_size
            self._constants.append((self._constants_size, array))
            self._constants_size += aligned(array.nbytes)
        return CONSTANTS, self._shared[identity]
