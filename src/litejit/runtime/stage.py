"""Consecutive operators of a subgraph, specialised for the types of their inputs."""

from __future__ import annotations

import functools
import hashlib
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from litejit.evaluate import evaluate_graph, padded_zeros
from litejit.graph.nodes import Type, Variable, nested_nodes
from litejit.graph.scalar import Array
from litejit.native import cache
from litejit.runtime.custom import python_operators
from litejit.runtime.engine import Engine
from litejit.runtime.program import Outline, Program
from litejit.runtime.sharing import COMPILER_LOCK, shared_program

if TYPE_CHECKING:
    from litejit.ops.core.lowering import Segment
    from litejit.passes.lengths import Mask
    from litejit.runtime.buckets import StandIn
    from litejit.runtime.session import Session

COMPILE_SECONDS_PER_NODE = 0.004
STAND_IN_SECONDS = 1.0
LIGHT_BYTES, BYTES_PER_VALUE = 1 << 18, 1 << 10


class Specialisation(NamedTuple):
    """All that decides a stage's graph, given the model."""

    subgraph: int
    keep: tuple[int, ...]
    previous: str | None
    """The `name` of the stage before."""
    start: int
    inputs: tuple[tuple[int, Type], ...]
    variables: tuple[tuple[str, Variable], ...]
    masks: tuple[Mask, ...] = ()
    """Given if the stage stands in for shorter ones."""
    answers: tuple[bytes, ...] = ()
    """The options of the first operator that only a run gives."""


class Stage:
    """A stage that is not compiled at once is evaluated until that has cost as much as compiling would.

    So shapes that change on every call do not compile on every call. Likewise, a stage that has a stand-in
    is compiled only after a long row of calls.
    """

    def __init__(
        self,
        engine: Engine,
        facts: Specialisation,
        folded: Mapping[int, Array],
        *,
        outline: Outline | None = None,
        segment: Segment | None = None,
        inputs: dict[int, Array] | None = None,
    ) -> None:
        """Unless the outline or the segment is given, this calls the operators."""
        if segment:
            self.segment = segment
        self.engine, self.facts, self._folded = engine, facts, folded
        self._python_operators = python_operators(engine.model)
        if outline is None:
            with COMPILER_LOCK:
                outline = outline_of(self.segment)
        self.outline = outline
        self.inputs = inputs or {index: padded_zeros(type_) for index, type_ in facts.inputs}
        self.outputs = {index: padded_zeros(type_) for index, type_ in self.outline.outputs.items()}
        self.limits = padded_zeros(Type((len(facts.masks),), np.dtype(np.int32)))
        self.session: Session | None = None
        self._stand_in: StandIn | None = None
        self._bound_version, self._seconds_uncompiled = -1, 0.0

    @staticmethod
    def stored(engine: Engine, facts: Specialisation) -> Stage | None:
        """A compiled first stage, if its program is in use or in the cache."""
        if not (program := shared_program(_key_of(engine, facts, python_operators(engine.model)), Program.load)):
            return None
        return Stage(engine, facts, {}, outline=program.outline).compile(program)

    def replaced_by(self, stand_in: StandIn) -> Stage:
        self._stand_in = stand_in
        self.__dict__.pop("segment", None)
        return self

    @functools.cached_property
    def segment(self) -> Segment:
        from litejit.ops.core.lowering import Request, lower_segment

        subgraph, keep, _, start, inputs, variables, _, answers = self.facts
        request = Request(subgraph, start, dict(inputs), self._folded, dict(variables), keep, answers)
        return lower_segment(self.engine.model, request)

    @functools.cached_property
    def name(self) -> str:
        return hashlib.sha256(repr(self.facts).encode()).hexdigest()

    def folded_bytes(self) -> int:
        """The size of the constants that do not lie in the model's file."""
        owners = {}
        for owner in (x.constant for node in self.segment.graph.nodes for x in node.inputs):
            while (base := getattr(owner, "base", None)) is not None:
                owner = base
            if isinstance(owner, np.ndarray):
                owners[id(owner)] = owner.nbytes
        return sum(owners.values())

    @functools.cached_property
    def is_light(self) -> bool:
        """Whether it follows another stage and takes little memory, as what handles a detector's findings does."""
        if self.facts.previous is None:
            return False
        nodes = self.segment.graph.nodes
        values = [*self.segment.graph.inputs, *(output for node in nested_nodes(nodes) for output in node.outputs)]
        computed = sum(value.size * value.dtype.itemsize + BYTES_PER_VALUE for value in values)
        return computed + self.folded_bytes() < LIGHT_BYTES

    def take_turn(self) -> None:
        """Begins a row of calls."""
        if self._stand_in:
            self._seconds_uncompiled = 0.0

    def fits_state(self) -> bool:
        """Whether each variable has the type that this stage takes, and none that it counts on has been dropped."""
        state, used = self.engine.state, self.outline.variables
        if self._bound_version == state.version:
            return True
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
            self._run_uncompiled()

    def _run_uncompiled(self) -> None:
        start = time.perf_counter()
        if self._stand_in:
            self._stand_in.run(self)
            patience = STAND_IN_SECONDS
        else:
            graph = self.segment.graph
            results = evaluate_graph(graph, list(self.inputs.values()), self.engine.state)
            for output, result in zip(self.outputs.values(), results, strict=True):
                output[...] = result
            patience = COMPILE_SECONDS_PER_NODE * (len(graph.nodes) + 4)
        self._seconds_uncompiled += time.perf_counter() - start
        if self._seconds_uncompiled > patience:
            self.compile()

    def compile(self, program: Program | None = None) -> Stage:
        """Starts a session, unless there is one or the target is the evaluator."""
        if self.session or (cpu := self.engine.cpu) is None:
            return self

        from litejit.native.driver import driver_for
        from litejit.runtime.session import Session

        def load_or_compile(key: str) -> Program:
            if (program := Program.load(key)) is None:
                from litejit.runtime.compiler import compile_graph

                try:
                    program = compile_graph(self.segment.graph, self.outline, cpu, self.engine.threads)
                except MemoryError as error:
                    raise RuntimeError("There is not enough memory to compile the model.") from error
                program.save(key)
            return program

        if program is None:
            with COMPILER_LOCK:
                program = shared_program(_key_of(self.engine, self.facts, self._python_operators), load_or_compile)
        assert program is not None
        parts = []
        if program.needs_python_parts:
            from litejit.passes.fallback import python_parts, with_fallbacks

            parts = python_parts(with_fallbacks(self.segment.graph))
        arrays = [*self.inputs.values(), *[self.limits] * bool(self.facts.masks), *self.outputs.values()]
        with COMPILER_LOCK:
            self.session = Session(program, arrays, parts, driver_for(cpu), self.engine.pool)
        self._bound_version = -1
        if self.outline.stop is None:
            self.__dict__.pop("segment", None)  # It holds a second copy of the weights.
        return self


def _key_of(engine: Engine, facts: Specialisation, python_names: list[str]) -> str:
    return cache.key_of(engine.digest, engine.cpu, engine.threads, facts, *python_names)


def outline_of(segment: Segment) -> Outline:
    outputs = {index: value.type for index, value in zip(segment.outputs, segment.graph.outputs, strict=True)}
    return Outline(outputs, segment.shapes, segment.variables, segment.stop)
