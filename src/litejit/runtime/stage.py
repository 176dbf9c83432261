"""Consecutive operators of a subgraph, specialised for the types of their inputs."""

from __future__ import annotations

from collections.abc import Mapping

from litejit.evaluate import evaluate_graph, padded_zeros
from litejit.graph.nodes import Type
from litejit.graph.scalar import Array
from litejit.runtime.engine import Engine


class Stage:
    def __init__(
        self,
        engine: Engine,
        subgraph: int,
        start: int,
        inputs: Mapping[int, Array],
        folded: Mapping[int, Array],
        keep: tuple[int, ...],
        path: tuple[object, ...],
        at_once: bool,
    ) -> None:
        from litejit.ops.core.lowering import lower_segment

        self.engine, self.inputs, self.path = engine, inputs, path
        types = {index: Type(x.shape, x.dtype) for index, x in inputs.items()}
        self.segment = lower_segment(engine.model, subgraph, start, types, folded, engine.state.variables(), keep)
        self.variables, self.shapes, self.stop = self.segment.variables, self.segment.shapes, self.segment.stop
        self.outputs = {
            i: padded_zeros(x.type) for i, x in zip(self.segment.outputs, self.segment.graph.outputs, strict=True)
        }

    def run(self) -> None:
        self.engine.state.declare(self.variables)
        results = evaluate_graph(self.segment.graph, list(self.inputs.values()), self.engine.state)
        for output, result in zip(self.outputs.values(), results, strict=True):
            output[...] = result
