"""Runs one subgraph, in one stage or, where shapes depend on data, in several."""

from collections.abc import Mapping, Sequence

from litejit.graph.layout import Shape
from litejit.graph.nodes import Type
from litejit.graph.scalar import Array
from litejit.runtime.engine import Engine
from litejit.runtime.stage import Specialisation, Stage

MAX_STAGES = 64
"""How many specialisations a subgraph keeps. The one unused for longest goes first."""


class Runner:
    """Holds the arrays of a subgraph's inputs and outputs, by tensor index."""

    def __init__(self, engine: Engine, index: int, keep: Sequence[int] = (), callers: tuple[int, ...] = ()) -> None:
        self.engine, self.index, self.subgraph = engine, index, engine.model.subgraphs[index]
        self.keep, self._callers = tuple(keep), callers
        self.shapes = {index: info.shape for index, info in enumerate(self.subgraph.tensors)}
        self._dtypes = {index: self.subgraph.tensors[index].dtype for index in self.subgraph.inputs}
        """As declared, but for a list that a caller holds as an array of numbers."""
        self.arrays: dict[int, Array] = {}
        self.first: Stage | None = None
        """None until the subgraph is allocated for its inputs' shapes."""
        self._stages: dict[tuple[object, ...], Stage] = {}
        self._callees: dict[int, Runner] = {}
        self._checked_version = -1

    def resize(self, index: int, shape: Shape) -> None:
        if shape != self.shapes[index]:
            self.shapes[index], self.first = shape, None

    def allocate(self) -> Stage:
        """Prepares for the inputs' shapes. An input that kept its shape keeps its value."""
        types = {i: Type(self.shapes[i], dtype) for i, dtype in self._dtypes.items()}
        first = self._stage(None, 0, types, {})
        for index, array in first.inputs.items():
            if index in self.arrays and Type(self.arrays[index].shape, self.arrays[index].dtype) == types[index]:
                array[...] = self.arrays[index]
        self.first, self.arrays, self._checked_version = first, {**first.inputs, **first.outputs}, -1
        self.shapes.update(first.outline.shapes)
        return first

    def run(self) -> None:
        stage, state = self.first, self.engine.state
        if stage is None:
            raise RuntimeError("The model is not ready to invoke: call allocate_tensors() first.")
        if self._checked_version != state.version:
            stage = stage if state.fits(stage.outline.variables) else self.allocate()
            self._checked_version = state.version
        stage.run()
        if stage.outline.stop is not None:
            self._resume(stage)

    def feed(self, inputs: Mapping[int, Array]) -> None:
        """Sets inputs, resizing and allocating as needed."""
        for index, array in inputs.items():
            self.resize(index, array.shape)
            if array.dtype != self._dtypes[index] and self.subgraph.tensors[index].type == "VARIANT":
                self._dtypes[index], self.first = array.dtype, None
        if self.first is None:
            self.allocate()
        for index, array in inputs.items():
            self.arrays[index][...] = array

    def _resume(self, stage: Stage) -> None:
        from litejit.ops.core.lowering import run_operator

        engine, live = self.engine, {**stage.inputs, **stage.outputs}
        while (stop := stage.outline.stop) is not None:
            folded, needed = stage.segment.folded, stage.segment.needed
            live |= run_operator(engine.model, self.index, stop, live | folded, engine.state, self._call)
            types = {i: Type(x.shape, x.dtype) for i, x in live.items() if i in needed and i not in folded}
            stage = self._stage(stage.facts, stop + 1, types, folded)
            for index, array in stage.inputs.items():
                array[...] = live[index]
            stage.run()
            live |= stage.outputs
            self.shapes.update(stage.outline.shapes)
        results = {index: live[index] for index in (*self.subgraph.outputs, *self.keep) if index in live}
        self.arrays.update(results)
        self.shapes.update((index, array.shape) for index, array in results.items())

    def _stage(
        self, after: Specialisation | None, start: int, types: Mapping[int, Type], folded: Mapping[int, Array]
    ) -> Stage:
        key = after, start, tuple(types.items())
        stage = self._stages.pop(key, None)
        if stage is None or not self.engine.state.fits(stage.outline.variables):
            facts = Specialisation(self.index, self.keep, *key, tuple(self.engine.state.variables().items()))
            stage = Stage(self.engine, facts, folded, at_once=after is None and not self._callers)
        self._stages[key] = stage
        if len(self._stages) > MAX_STAGES:
            del self._stages[next(iter(self._stages))]
        return stage

    def _call(self, index: int, inputs: Sequence[Array]) -> list[Array]:
        if index in self._callers:
            raise ValueError(f"subgraph {index} calls itself")
        if index not in self._callees:
            self._callees[index] = Runner(self.engine, index, callers=(*self._callers, self.index))
        callee = self._callees[index]
        callee.feed(dict(zip(callee.subgraph.inputs, inputs, strict=True)))
        callee.run()
        return [callee.arrays[output].copy() for output in callee.subgraph.outputs]
