"""Builds long models in linear time."""

import copy

from ai_edge_litert import schema_py_generated as schema
from support.builder import pack


def repeated(content, times):
    """The first subgraph, whose one output must fit its one input, applied so many times with the same weights."""
    model = schema.ModelT.InitFromPackedBuf(content)
    graph = model.subgraphs[0]
    tensors, operators, (entry,), (result,) = list(graph.tensors), list(graph.operators), graph.inputs, graph.outputs
    for _ in range(times - 1):
        moved = {index: len(graph.tensors) + index for index in range(len(tensors))} | {entry: graph.outputs[0], -1: -1}
        graph.tensors += tensors
        graph.outputs = [moved[result]]
        for node in map(copy.copy, operators):
            node.inputs, node.outputs = ([moved[index] for index in side] for side in (node.inputs, node.outputs))
            graph.operators.append(node)
    return pack(model)
