"""Runs one subgraph, in one stage or, where shapes depend on data, in several."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from litejit.graph.layout import Shape
from litejit.graph.nodes import Type, Variable
from litejit.graph.scalar import Array, DType
from litejit.runtime.buckets import Buckets
from litejit.runtime.engine import Engine
from litejit.runtime.lending import Lender
from litejit.runtime.readers import reader_of
from litejit.runtime.resuming import Resumer
from litejit.runtime.stage import Specialisation, Stage
from litejit.runtime.unlocked import AtomicRun, quick_views

MAX_STAGES, MAX_LIGHT_STAGES = 64, 512
"""How many specialisations of each kind a subgraph keeps. The one unused for longest goes first."""


class Runner:
    """Holds the arrays of a subgraph's inputs and outputs, by tensor index. Callers hold the engine's lock."""

    # Machine code reads these.
    __slots__ = ("__dict__", "__weakref__", "atomic", "last", "quick_inputs", "quick_outputs")

    def __init__(
        self, engine: Engine, index: int, keep: Sequence[int] = (), callers: tuple[int, ...] = (), at_once: bool = True
    ) -> None:
        self.engine, self.index, self.subgraph = engine, index, engine.model.subgraphs[index]
        self.keep, self._callers, self._at_once = tuple(keep), callers, at_once and not callers
        tensors = self.subgraph.tensors
        self.shapes = {index: info.shape for index, info in enumerate(tensors)}
        self._variables = {index for index, info in enumerate(tensors) if info.is_variable and not callers}
        self._dtypes = {index: tensors[index].dtype for index in self.subgraph.inputs if index not in self._variables}
        """As declared, but for a list that a caller holds as an array of numbers."""
        self.arrays: dict[int, Array] = {}
        self._stages: dict[tuple[object, ...], Stage] = {}
        self._light_stages: dict[tuple[object, ...], Stage] = {}
        self._buckets, self._resumer = Buckets(), Resumer()
        self._callees: dict[int, Runner] = {}
        self._inputs_are_viewed = self._is_viewed = False
        self.lent: dict[int, Array] = {}
        """The callers' arrays that hold what these tensors should, until `_settle` copies them."""
        self._unprepare()

    def _unprepare(self) -> None:
        self.first: Stage | None = None
        """None until the subgraph is allocated for its inputs' shapes."""
        self.slots: dict[int, tuple[DType | None, Shape, Array]] = {}
        """For each input, the type and shape of a value that needs no conversion, and the array. Strings have None."""
        self.readers: dict[int, Callable[[], Any]] = {}
        """Functions that copy the outputs whose arrays stay where they are."""
        self.quick_inputs: dict[int, Array] = {}
        """Small inputs that may be written without the lock, unless the code checks indices, which must then stay."""
        self.quick_outputs: dict[int, Array] = {}
        """Small outputs that may be read without it."""
        self.has_caches = False
        """Whether `run_lending` is worth trying."""
        self._lender: Lender | None = None
        self.interrupt()
        self.last: Mapping[int, Array] | None = None
        """Tensors as they were in the last run, at least the inputs. None once an input has been set since."""

    def interrupt(self) -> None:
        """The next run checks everything anew, and none starts without the lock before it."""
        self.ready_for = -1
        """While the state has this version, `first.session` does all of a run."""
        self.atomic: AtomicRun | None = None

    def resize(self, index: int, shape: Shape) -> None:
        """As in LiteRT, a new shape restarts the subgraph's variable tensors."""
        if shape != self.shapes[index]:
            self._unprepare()
            self.shapes[index] = shape
            if self.arrays or index in self._variables:
                self.engine.state.drop([self._variable(index)[0] for index in self._variables])

    def allocate(self) -> Stage:
        """Prepares for the inputs' shapes. An input that kept its shape keeps its value."""
        self._settle()
        for index in self._variables.intersection(self.subgraph.inputs):
            self.array(index)
        types = {i: Type(self.shapes[i], dtype) for i, dtype in self._dtypes.items()}
        first = self._stage(None, 0, types, {})
        for index, array in first.inputs.items():
            if index in self.arrays and Type(self.arrays[index].shape, self.arrays[index].dtype) == types[index]:
                array[...] = self.arrays[index]
        self._unprepare()
        self.first, self.arrays = first, {**first.inputs, **first.outputs}
        self.shapes.update(first.outline.shapes)
        self._open(first)
        return first

    def _open(self, first: Stage) -> None:
        """Lists the short ways to the tensors that are not lent."""
        inputs = {index: array for index, array in first.inputs.items() if index not in self.lent}
        self.slots = {index: (x.dtype, x.shape, x) for index, x in inputs.items() if not x.dtype.hasobject}
        texts = (index for index, x in inputs.items() if x.ndim and self.subgraph.tensors[index].type == "STRING")
        self.slots |= {index: (None, inputs[index].shape, inputs[index]) for index in texts}
        self.has_caches = bool(first.session and first.session.program.caches)
        if first.session and not first.session.program.python_steps:
            self.quick_inputs = quick_views(inputs)
        if first.outline.stop is None:
            outputs = {i: x for i, x in first.outputs.items() if i not in self._variables and i not in self.lent}
            self.readers, self.quick_outputs = {i: reader_of(x) for i, x in outputs.items()}, quick_views(outputs)

    def run_lending(self, inputs: Mapping[int, Array]) -> bool:
        """Sets all inputs and runs, with the caches in the callers' arrays. False if that cannot be done."""
        first, lender, state = self.first, self._lender, self.engine.state
        if not first or self._is_viewed:
            return False
        if not (lender and lender.version == state.version):
            if self.ready_for != state.version:
                return False
            lender = self._lender = Lender(first, state)
        if not lender.fits(inputs):
            return False
        if not self.lent:
            self.lent = dict(lender.own)
            self.interrupt()
            self._open(first)
        self.last = first.inputs
        lender.run(inputs, self.lent)
        return True

    def _settle(self) -> None:
        if lent := self.lent:
            self.lent = {}
            for index, array in lent.items():
                self.arrays[index][...] = array.reshape(self.arrays[index].shape)
            if self.first:
                self._open(self.first)

    def array(self, index: int) -> Array | None:
        """Where an input, an output, a variable tensor or a tensor in `keep` lies now."""
        self._settle()
        if index not in self._variables:
            return self.arrays.get(index)
        key, variable = self._variable(index)
        self.engine.state.declare({key: variable})
        return self.engine.state.arrays[key]

    def note_view(self, index: int) -> None:
        """The tensor must now stay up to date. An input can change unseen, so `last` must hold copies."""
        self._is_viewed = True
        if index in self.subgraph.inputs and not self._inputs_are_viewed:
            self._inputs_are_viewed, self.last = True, self.last and _copies(self.last)
            self.interrupt()

    def feed(self, inputs: Mapping[int, Array]) -> Stage:
        """Sets inputs, resizing and allocating as needed."""
        for index, array in inputs.items():
            self.resize(index, array.shape)
            if self.subgraph.tensors[index].type == "VARIANT" and array.dtype != self._dtypes[index]:
                self._dtypes[index] = array.dtype
                self._unprepare()
        first, self.last = self.first or self.allocate(), None
        for index, array in inputs.items():
            if (held := self.array(index)) is not None:
                held[...] = array
        return first

    def prepared(self) -> Stage:
        """The first stage, fit for the variables as they are now."""
        if self.first is None:
            raise RuntimeError("The model is not ready to invoke: call allocate_tensors() first.")
        self._settle()
        return self.first if self.first.fits_state() else self.allocate()

    def run(self) -> None:
        state, stage = self.engine.state, self.first
        if self.ready_for == state.version and stage and (session := stage.session):
            self.last, start = stage.inputs, session.start
            if row := start():
                session.finish(row)
            return
        stage = self.prepared()
        stage.bind()
        if stage.session and stage.outline.stop is None and not self._inputs_are_viewed:
            self.ready_for, self.atomic = state.version, AtomicRun.of(stage, state)
        self.last = _copies(stage.inputs) if self._inputs_are_viewed else stage.inputs
        stage.run()
        if stage.outline.stop is not None:
            self._resume(stage)

    def __getstate__(self) -> tuple[Any, ...]:
        with self.engine.lock:
            self._settle()
            has_run = self.last is not None and not self._inputs_are_viewed
            return (
                self.engine,
                self.index,
                self.keep,
                dict(self.shapes),
                _copies(self.arrays),
                bool(self.first),
                has_run,
            )

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        engine, index, keep, shapes, arrays, is_allocated, has_run = saved
        Runner.__init__(self, engine, index, keep)
        self.shapes, self.arrays = shapes, arrays
        if is_allocated:
            first = self.allocate()
            for tensor, output in first.outputs.items():
                if tensor in arrays and arrays[tensor].shape == output.shape:
                    output[...] = arrays[tensor]
            self.arrays, self.last = arrays | self.arrays, first.inputs if has_run else None

    def _variable(self, index: int) -> tuple[str, Variable]:
        from litejit.ops.core.lowering import variable_of

        key, variable = variable_of(self.index, index, self.subgraph.tensors[index])
        return key, variable._replace(shape=self.shapes[index])

    def _resume(self, stage: Stage) -> None:
        live = self._resumer.resume(stage, self.shapes, self._stage, self._call)
        results = {index: live[index] for index in (*self.subgraph.outputs, *self.keep) if index in live}
        self.arrays.update(results)
        self.shapes.update((index, array.shape) for index, array in results.items())

    def _stage(self, after: str | None, start: int, types: Mapping[int, Type], folded: Mapping[int, Array]) -> Stage:
        key = after, start, tuple(types.items())
        stage = self._stages.pop(key, None) or self._light_stages.pop(key, None)
        if stage is None or not stage.fits_state():
            facts = Specialisation(self.index, self.keep, *key, tuple(self.engine.state.variables().items()))
            at_once = after is None and self._at_once and self.engine.cpu
            stage = self._buckets.first_stage(self.engine, facts) if at_once else Stage(self.engine, facts, folded)
        stage.take_turn()
        kept, most = (self._light_stages, MAX_LIGHT_STAGES) if stage.is_light else (self._stages, MAX_STAGES)
        kept[key] = stage
        if len(kept) > most:
            del kept[next(iter(kept))]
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


def _copies(arrays: Mapping[int, Array]) -> dict[int, Array]:
    return {index: array.copy() for index, array in arrays.items()}
