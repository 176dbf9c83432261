"""Consecutive operators of a subgraph, specialised for the types of their inputs."""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from litejit.evaluate import evaluate_graph, padded_zeros
from litejit.graph.nodes import Type, Variable
from litejit.graph.scalar import Array
from litejit.native import Cpu, cache
from litejit.runtime.custom import python_operators
from litejit.runtime.engine import Engine
from litejit.runtime.program import Outline, Program
from litejit.runtime.sharing import COMPILER_LOCK, shared_program

if TYPE_CHECKING:
    from litejit.ops.core.lowering import Segment
    from litejit.runtime.session import Session

COMPILE_SECONDS_PER_NODE = 0.004


class Specialisation(NamedTuple):
    """All that decides a stage's graph, given the model."""

    subgraph: int
    keep: tuple[int, ...]
    previous: Specialisation | None
    start: int
    inputs: tuple[tuple[int, Type], ...]
    variables: tuple[tuple[str, Variable], ...]


class Stage:
    """A stage that is not compiled at once is evaluated until that has cost as much as compiling would.

    So shapes that change on every call do not compile on every call.
    """

    def __init__(self, engine: Engine, facts: Specialisation, folded: Mapping[int, Array], at_once: bool) -> None:
        self.engine, self.facts, self._folded = engine, facts, folded
        self._python_operators = python_operators(engine.model)
        program = shared_program(self._key, Program.load) if at_once and engine.cpu else None
        if program:
            self.outline = program.outline
        else:
            with COMPILER_LOCK:
                self.outline = outline_of(self.segment)
        self.inputs = {index: padded_zeros(type_) for index, type_ in facts.inputs}
        self.outputs = {index: padded_zeros(type_) for index, type_ in self.outline.outputs.items()}
        self.session: Session | None = None
        self._bound_version, self._seconds_evaluating = -1, 0.0
        if at_once and engine.cpu:
            self._start_session(engine.cpu, program)

    @functools.cached_property
    def segment(self) -> Segment:
        from litejit.ops.core.lowering import lower_segment

        subgraph, keep, _, start, inputs, variables = self.facts
        return lower_segment(self.engine.model, subgraph, start, dict(inputs), self._folded, dict(variables), keep)

    @property
    def _key(self) -> str:
        return cache.key_of(self.engine.digest, self.engine.cpu, self.facts, *self._python_operators)

    def fits_state(self) -> bool:
        """Whether each variable has the type that this stage takes, and none that it counts on has been dropped."""
        state, used = self.engine.state, self.outline.variables
        counted_on = (key for key, _ in self.facts.variables if key in used and used[key].fill is None)
        return state.fits(used) and all(key in state.arrays for key in counted_on)

    def bind(self) -> None:
        """Creates the variables, and points the code at them."""
        state = self.engine.state
        if self._bound_version != state.version:
            state.declare(self.outline.variables)
            if self.session:
                self.session.bind(state)
            self._bound_version = state.version

    def run(self) -> None:
        self.bind()
        if self.session:
            self.session.run()
        else:
            self._evaluate()

    def _evaluate(self) -> None:
        graph, start = self.segment.graph, time.perf_counter()
        results = evaluate_graph(graph, list(self.inputs.values()), self.engine.state)
        for output, result in zip(self.outputs.values(), results, strict=True):
            output[...] = result
        self._seconds_evaluating += time.perf_counter() - start
        if self.engine.cpu and self._seconds_evaluating > COMPILE_SECONDS_PER_NODE * (len(graph.nodes) + 4):
            self._start_session(self.engine.cpu, None)

    def _start_session(self, cpu: Cpu, program: Program | None) -> None:
        from litejit.native.driver import driver_for
        from litejit.runtime.session import Session

        def load_or_compile(key: str) -> Program:
            if (program := Program.load(key)) is None:
                from litejit.runtime.compiler import compile_graph

                program = compile_graph(self.segment.graph, self.outline, cpu)
                program.save(key)
            return program

        if program is None:
            with COMPILER_LOCK:
                program = shared_program(self._key, load_or_compile)
        assert program is not None
        parts = []
        if program.needs_python_parts:
            from litejit.passes.fallback import python_parts, with_fallbacks

            parts = python_parts(with_fallbacks(self.segment.graph))
        arrays = [*self.inputs.values(), *self.outputs.values()]
        with COMPILER_LOCK:
            self.session = Session(program, arrays, parts, driver_for(cpu), self.engine.pool)
        self._bound_version = -1
        if self.outline.stop is None:
            self.__dict__.pop("segment", None)  # It holds a second copy of the weights.


def outline_of(segment: Segment) -> Outline:
    outputs = {index: value.type for index, value in zip(segment.outputs, segment.graph.outputs, strict=True)}
    return Outline(outputs, segment.shapes, segment.variables, segment.stop)
