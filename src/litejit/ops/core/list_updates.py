"""Recognises how converters set an item of a list, so that the loop of a Keras RNN keeps static shapes.

    CONCATENATION(SLICE(x, begin=[0, 0], size=[i, -1]), item, SLICE(x, begin=[i + 1, 0], size=[-1, -1]))

The shapes of the two slices depend on i, but that of the result does not.
"""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from litejit import trace
from litejit.format import ABSENT, Operator, Subgraph, TensorInfo, decode_constant
from litejit.graph.nodes import Value, require
from litejit.ops.core.context import Context, Tensor
from litejit.ops.core.registry import Definition

_MAX_DEPTH = 6
"""How many operators are followed back from a slice's begin or size."""
_MAX_RANK = 32


class _Entry(NamedTuple):
    """An element of a begin or size: a constant number, or else the index of a tensor that holds one."""

    is_constant: bool
    number: int


def set_item(items: Value, index: Value, item: Value) -> Value:
    """The items with another at a checked index of the first axis."""
    position = trace.checked_offsets(trace.reshape(index, ()), items.shape[0], 1)
    return trace.dynamic_update(items, [position, *[0] * item.rank], trace.expand_dims(item, 0))


def _splice(op: Context, x: Tensor, index: Tensor, block: Tensor) -> Value:
    if x.rank and block.shape == (1, *x.shape[1:]):
        return set_item(x, index, trace.reshape(block, x.shape[1:]))
    position = trace.known(index).item()
    require(x.rank and 0 <= position < x.shape[0], f"index {position} is out of range for shape {list(x.shape)}")
    return trace.concatenate(
        [trace.slice_axis(x, 0, 0, position), block, trace.slice_axis(x, 0, position + 1, None)], 0
    )


_SPLICE = Definition(_splice, "any", "mixed")
_NOTHING = Definition(lambda op: [], "-", "compiled")


def find_list_updates(subgraph: Subgraph) -> dict[int, tuple[Operator, Definition]]:
    """What to call in place of some operators, by their positions."""
    operators = subgraph.operators
    candidates = [p for p, node in enumerate(operators) if node.name == "CONCATENATION" and len(node.inputs) == 3]
    if not candidates:
        return {}
    matcher, replacements = _Matcher(subgraph), {}
    for position in candidates:
        node = operators[position]
        if inputs := matcher.splice_inputs(node):
            replacements[position] = replace(node, inputs=inputs), _SPLICE
            for unused in (matcher.producers[part] for part in node.inputs[::2]):
                replacements[unused] = replace(operators[unused], inputs=(), outputs=()), _NOTHING
    return replacements


class _Matcher:
    def __init__(self, subgraph: Subgraph) -> None:
        self.tensors, self.operators = subgraph.tensors, subgraph.operators
        self.producers = {i: position for position, node in enumerate(self.operators) for i in node.outputs}
        self.uses = Counter([*subgraph.outputs, *(i for node in self.operators for i in node.inputs)])

    def splice_inputs(self, node: Operator) -> tuple[int, int, int] | None:
        """The tensors x, i and item, if the concatenation only replaces x[i]."""
        head, tail = (self._slice_inputs(part) for part in node.inputs[::2])
        if not head or not tail or head[0] != tail[0] or self.tensors[head[0]].is_variable or not _is_plain(node):
            return None
        if len({_encoding(self.tensors[i]) for i in (head[0], *node.inputs, *node.outputs)}) > 1:
            return None
        head_begin, head_size, tail_begin, tail_size = (self._entries(i, _MAX_DEPTH) for i in (*head[1:], *tail[1:]))
        zeros, whole = ([_Entry(True, number)] * len(head_size) for number in (0, -1))
        spans_the_rest = head_begin == zeros and tail_size == whole and head_size[1:] == whole[1:]
        if not (head_size and tail_begin and spans_the_rest and tail_begin[1:] == zeros[1:]):
            return None
        index = head_size[0]
        if index.is_constant or self.tensors[index.number].is_variable or not self._follows(tail_begin[0], index):
            return None
        return head[0], index.number, node.inputs[1]

    def _follows(self, later: _Entry, index: _Entry) -> bool:
        node = None if later.is_constant else self._producer(later.number)
        if not node or node.name != "ADD" or not _is_plain(node):
            return False
        return sorted(self._entries(term, _MAX_DEPTH) for term in node.inputs) == [[index], [_Entry(True, 1)]]

    def _producer(self, index: int) -> Operator | None:
        node = self.operators[self.producers[index]] if index in self.producers else None
        return node if node and node.inputs and ABSENT not in node.inputs else None

    def _slice_inputs(self, index: int) -> tuple[int, ...]:
        node = self._producer(index)
        return node.inputs if node and node.name == "SLICE" and len(node.inputs) == 3 and self.uses[index] == 1 else ()

    def _entries(self, index: int, depth: int) -> list[_Entry]:
        """A tensor's elements. Declared shapes are only hints, so `_splice` checks that its index is one number."""
        info, node = self.tensors[index], self._producer(index) if depth else None
        if info.data is not None and info.dtype.kind == "i" and math.prod(info.shape) <= _MAX_RANK:
            return [_Entry(True, number) for number in decode_constant(info).ravel().tolist()]
        if node and node.name in ("RESHAPE", "EXPAND_DIMS"):
            return self._entries(node.inputs[0], depth - 1)
        if node and node.name in ("CONCATENATION", "PACK") and _is_plain(node):
            return [entry for part in node.inputs for entry in self._entries(part, depth - 1)]
        return [_Entry(False, index)]


def _is_plain(node: Operator) -> bool:
    return not node.options.get("axis") and node.options.get("fused_activation_function") in (None, "NONE")


def _encoding(info: TensorInfo) -> tuple[object, ...]:
    quantization = info.quantization
    return (info.type, *quantization.scales, *quantization.zero_points) if quantization else (info.type,)
