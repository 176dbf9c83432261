"""Goes on from a stage that stopped at an operator whose shapes depend on data."""

import weakref
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from litejit.graph.layout import Shape
from litejit.graph.nodes import QUESTION, Type
from litejit.graph.scalar import Array
from litejit.runtime.stage import Stage

REPEATS = 3
"""An operator is built for an option that has come so often. Until then it is called on the arrays."""
MOST_ANSWERS, MOST_COUNTED, MOST_ANSWERED_STAGES = 8, 256, 256
"""The options that are kept and that are counted after one stage, and the stages that a subgraph keeps for options."""

StageAfter = Callable[[str, int, Mapping[int, Type], Mapping[int, Array]], Stage]
"""Given the name of the stage before, the first operator, the inputs' types, and the constants."""


class Resumer:
    def __init__(self) -> None:
        self._answered: weakref.WeakKeyDictionary[Stage, dict[bytes, Stage]] = weakref.WeakKeyDictionary()
        self._counts: weakref.WeakKeyDictionary[Stage, Counter[bytes]] = weakref.WeakKeyDictionary()

    def resume(
        self,
        stage: Stage,
        shapes: dict[int, Shape],
        stage_after: StageAfter,
        call: Callable[[int, Sequence[Array]], Sequence[Array]],
    ) -> dict[int, Array]:
        """Runs the rest of the subgraph, notes the shapes, and returns the arrays of all tensors that left a stage."""
        live = stage.inputs | stage.outputs
        while (stop := stage.outline.stop) is not None:
            if QUESTION in stage.outputs and (answered := self._for_option(stage, stop)):
                stage = answered
            else:
                from litejit.ops.core.lowering import run_operator

                engine, folded, needed = stage.engine, stage.segment.folded, stage.segment.needed
                live |= run_operator(engine.model, stage.facts.subgraph, stop, live | folded, engine.state, call)
                types = {i: Type(x.shape, x.dtype) for i, x in live.items() if i in needed and i not in folded}
                stage = stage_after(stage.name, stop + 1, types, folded)
                for index, array in stage.inputs.items():
                    array[...] = live[index]
            stage.run()
            live |= stage.outputs
            shapes.update(stage.outline.shapes)
        return live

    def _for_option(self, asking: Stage, stop: int) -> Stage | None:
        """A stage that begins with the operator, and reads the asking stage's own arrays."""
        answer, known = asking.outputs[QUESTION].tobytes(), self._answered.setdefault(asking, {})
        if (stage := known.get(answer)) and stage.fits_state():
            return stage
        counts = self._counts.setdefault(asking, Counter())
        if len(counts) > MOST_COUNTED:
            counts.clear()
        counts[answer] += 1
        if counts[answer] < REPEATS or len(known) >= MOST_ANSWERS:
            return None
        if sum(map(len, self._answered.values())) >= MOST_ANSWERED_STAGES:
            return None
        segment, earlier = asking.segment, asking.facts.answers if asking.facts.start == stop else ()
        read = (segment.needed | segment.operands) - segment.folded.keys()
        inputs = {index: array for index, array in (asking.inputs | asking.outputs).items() if index in read}
        facts = asking.facts._replace(
            previous=asking.name,
            start=stop,
            inputs=tuple((index, Type(array.shape, array.dtype)) for index, array in inputs.items()),
            variables=tuple(asking.engine.state.variables().items()),
            answers=(*earlier, answer),
        )
        known[answer] = Stage(asking.engine, facts, segment.folded, inputs=inputs)
        return known[answer]
