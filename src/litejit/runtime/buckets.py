"""Runs inputs of many lengths on code that was compiled for a few longer ones, where that gives the same result."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from litejit.evaluate import strided
from litejit.graph.nodes import Type
from litejit.graph.scalar import Array
from litejit.runtime.engine import Engine
from litejit.runtime.program import Outline
from litejit.runtime.stage import Specialisation, Stage

if TYPE_CHECKING:
    from litejit.passes.lengths import Mask

EXACT_SHAPES = 3
"""So many shapes are compiled as they are, since most programs use no more."""
MAX_BUCKETS, MAX_SHAPES = 32, 1024
MAX_FOLDED_BYTES = 64 << 20
"""Each bucket's graph has its own copy of weights that had to be converted. Beyond this, only the latest is kept."""


class StandIn(NamedTuple):
    outline: Outline
    long: Stage
    limits: Array
    parts: list[Array]
    """The parts of the long stage's outputs that are the short one's."""

    def run(self, short: Stage) -> None:
        for index, array in short.inputs.items():
            self.long.inputs[index][tuple(slice(extent) for extent in array.shape)] = array
        self.long.limits[...] = self.limits
        self.long.run()
        for output, part in zip(short.outputs.values(), self.parts, strict=True):
            output.reshape(part.shape)[...] = part


class Buckets:
    def __init__(self) -> None:
        self._known: dict[Specialisation, StandIn] = {}
        self._exact: list[tuple[tuple[int, Type], ...]] = []
        self._models: dict[Specialisation, Stage | None] = {}
        """For each bucket, a stage that is only compared with. None if the model does not take its shapes."""
        self._compiled: dict[Specialisation, Stage] = {}
        self._folded_bytes = 0

    def first_stage(self, engine: Engine, facts: Specialisation) -> Stage:
        """A stage that has code: its own, or a stand-in's."""
        if known := self._known.get(facts):
            return Stage(engine, facts, {}, outline=known.outline).replaced_by(known)
        if stored := Stage.stored(engine, facts):
            return stored
        stage = Stage(engine, facts, {})
        return stage.replaced_by(found) if (found := self._find(stage)) else stage.compile()

    def _find(self, short: Stage) -> StandIn | None:
        facts, outline = short.facts, short.outline
        if len(self._exact) < EXACT_SHAPES:
            self._exact.append(facts.inputs)
            return None
        if max(len(self._models), len(self._compiled)) > MAX_BUCKETS or len(self._known) > MAX_SHAPES:
            self._known, self._models, self._compiled = {}, {}, {}
        bucket = facts._replace(inputs=tuple(map(_rounded_up, facts.inputs, *self._exact[1:])))
        if (
            outline.stop is not None
            or outline.variables
            or bucket == facts
            or not (model := self._model(short, bucket))
        ):
            return None

        from litejit.passes.lengths import match

        found = match(short.segment.graph, model.segment.graph)
        if found is None or model.outline.stop is not None or model.outputs.keys() != outline.outputs.keys():
            return None
        try:
            long = self._long(model, tuple(found.limits))
        except RuntimeError:  # The bucket is past a limit, which the shorter inputs need not be.
            self._models[bucket] = None
            return None
        parts = [strided(long.outputs[i].reshape(-1), at) for i, at in zip(outline.outputs, found.outputs, strict=True)]
        self._known[facts] = StandIn(outline, long, np.array([*found.limits.values()], np.int32), parts)
        return self._known[facts]

    def _model(self, short: Stage, bucket: Specialisation) -> Stage | None:
        if bucket not in self._models:
            if self._folded_bytes > MAX_FOLDED_BYTES:
                self._models, self._folded_bytes = {key: None for key, old in self._models.items() if not old}, 0
            try:
                self._models[bucket] = model = Stage(short.engine, bucket, {})
                self._folded_bytes += model.folded_bytes()
            except RuntimeError:
                self._models[bucket] = None
        return self._models[bucket]

    def _long(self, model: Stage, masks: tuple[Mask, ...]) -> Stage:
        from litejit.passes.lengths import masked

        facts, graph = model.facts._replace(masks=masks), model.segment.graph
        if facts not in self._compiled:
            segment = dataclasses.replace(model.segment, graph=masked(graph, masks) if masks else graph)
            self._compiled[facts] = Stage(model.engine, facts, {}, segment=segment).compile()
        return self._compiled[facts]


def _rounded_up(entry: tuple[int, Type], *earlier: tuple[int, Type]) -> tuple[int, Type]:
    """Each extent that has changed grows to the next of 2, 3, 4, 6, 8, 12, 16, 32, 48, 64, 80, 96, 112, 128, 160..."""
    index, (shape, dtype) = entry
    shapes = [other.shape for _, other in earlier if len(other.shape) == len(shape)]
    steps = [max(1 << n.bit_length() >> 3, 16) if n >= 16 else max(1 << n.bit_length() >> 2, 1) for n in shape]
    grown = (
        n - n % step + step if any(other[axis] != n for other in shapes) else n
        for axis, (n, step) in enumerate(zip(shape, steps, strict=True))
    )
    return index, Type(tuple(grown), dtype)
