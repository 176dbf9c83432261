"""TensorLists.

A list is dense where it can be: one array of numbers with the items along its first axis, and zeros for
those that are not set. Loops over such lists compile. Any other list is a vector of objects, each an
array or None, and is handled during the run.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from litejit import trace
from litejit.format.limits import MAX_LIST_ITEMS, check_count
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import DType
from litejit.ops.core import Context, Tensor
from litejit.ops.core.list_updates import set_item
from litejit.ops.flex.attributes import flex_operator
from litejit.ops.movement.arguments import known_integer, known_shape

_NUMBER_TYPES = {1: "f4", 2: "f8", 3: "i4", 4: "u1", 5: "i2", 6: "i1", 8: "c8", 9: "i8", 10: "?", 19: "f2"}
"""The commoner values of TensorFlow's DataType."""


@flex_operator("TensorListReserve", runs="mixed")
def reserve(op: Context, item_shape: Tensor, length: Tensor, *, element_dtype: int) -> Value:
    return _new_list(_length(length), item_shape, element_dtype)


@flex_operator("EmptyTensorList", runs="mixed")
def empty(op: Context, item_shape: Tensor, max_length: Tensor, *, element_dtype: int) -> Value:
    return _new_list(0, item_shape, element_dtype)


@flex_operator("TensorListFromTensor", runs="mixed")
def from_tensor(op: Context, x: Tensor, item_shape: Tensor) -> Value:
    return x if _is_dense(x) else _list_of(_rows(x))


@flex_operator("TensorListLength")
def length(op: Context, items: Tensor) -> Value:
    return trace.constant(items.shape[0], np.int32)


@flex_operator("TensorListElementShape")
def element_shape(op: Context, items: Tensor) -> Value:
    return trace.constant(items.shape[1:] if _is_dense(items) else -1, op.output.dtype)


@flex_operator("TensorListGetItem", "TensorListGather", runs="mixed")
def get_items(op: Context, items: Tensor, indices: Tensor, item_shape: Tensor) -> Value:
    if _is_dense(items):
        return trace.take(items, indices, 0)
    every = _filled(items, item_shape, op.output.dtype)
    chosen = _stacked([every[i] for i in _positions(indices, len(every))], item_shape, op.output.dtype)
    return trace.reshape(chosen, indices.shape + chosen.shape[1:])


@flex_operator("TensorListStack", runs="mixed")
def stack(op: Context, items: Tensor, item_shape: Tensor, *, num_elements: int = -1) -> Value:
    require(num_elements in (-1, items.shape[0]), f"the list has {items.shape[0]} items, not {num_elements}")
    dtype = op.output.dtype
    return items if _is_dense(items) else _stacked(_filled(items, item_shape, dtype), item_shape, dtype)


@flex_operator("TensorListConcat", "TensorListConcatV2", runs="mixed")
def concat(op: Context, items: Tensor, item_shape: Tensor | None = None, *_lengths: Tensor) -> Sequence[Value]:
    """The items joined along their first axis, and the length of each."""
    if _is_dense(items):
        count, rows, *rest = items.shape
        return trace.reshape(items, [count * rows, *rest]), trace.constant([rows] * count, np.int64)
    every = _filled(items, item_shape, op.nth_output(0).dtype)
    return trace.concatenate(every, 0), trace.constant([item.shape[0] for item in every], np.int64)


@flex_operator("TensorListSetItem", runs="mixed")
def set_item_(
    op: Context, items: Tensor, index: Tensor, item: Tensor, *, resize_if_index_out_of_bounds: bool = False
) -> Value:
    held = _resized(items, max(items.shape[0], _length(index) + 1)) if resize_if_index_out_of_bounds else items
    if _is_dense(item) and not _is_dense(held) and all(x is None for x in trace.known(held)):
        held = _zeros(held.shape + item.shape, item.dtype)
    if _takes(held, item):
        return set_item(held, index, item)
    return _replaced(_items(held), index, [item])


@flex_operator("TensorListPushBack", runs="mixed")
def push_back(op: Context, items: Tensor, item: Tensor) -> Value:
    if _takes(items, item):
        return trace.concatenate([items, trace.expand_dims(item, 0)], 0)
    return _list_of([*_items(items), item])


@flex_operator("TensorListPopBack", runs="mixed")
def pop_back(op: Context, items: Tensor, item_shape: Tensor) -> Sequence[Value]:
    require(items.shape[0], "the list is empty")
    last = trace.slice_axis(items, 0, -1, None)
    return _resized(items, items.shape[0] - 1), *_filled(last, item_shape, op.nth_output(1).dtype)


@flex_operator("TensorListResize", runs="mixed")
def resize(op: Context, items: Tensor, length: Tensor) -> Value:
    return _resized(items, _length(length))


@flex_operator("TensorListScatter", "TensorListScatterV2", runs="mixed")
def scatter(op: Context, x: Tensor, indices: Tensor, item_shape: Tensor, length: Tensor | None = None) -> Value:
    least = 0 if length is None else trace.known(length).item()
    count = max(least, int(trace.known(indices).max(initial=-1)) + 1)
    check_count("items", count, MAX_LIST_ITEMS)
    return _replaced([None] * count, indices, _rows(x))


@flex_operator("TensorListScatterIntoExistingList", runs="mixed")
def scatter_into(op: Context, items: Tensor, x: Tensor, indices: Tensor) -> Value:
    added = int(trace.known(indices).max(initial=-1)) + 1 - items.shape[0]
    return _replaced(_items(items) + [None] * added, indices, _rows(x))


@flex_operator("TensorListSplit", runs="mixed")
def split(op: Context, x: Tensor, item_shape: Tensor, lengths: Tensor) -> Value:
    sizes = trace.known(lengths).ravel().tolist()
    require(min(sizes, default=0) >= 0 and (sum(sizes),) == x.shape[:1], f"{sizes} do not split {list(x.shape)}")
    return _list_of([trace.slice_axis(x, 0, *bounds) for bounds in pairwise(accumulate(sizes, initial=0))])


def _is_dense(x: Value) -> bool:
    return not x.dtype.hasobject


def _takes(items: Value, item: Value) -> bool:
    return _is_dense(items) and item.type == (items.shape[1:], items.dtype)


def _length(x: Tensor) -> int:
    number = known_integer(x, "a length or index")
    require(number >= 0, f"a list cannot have the length or index {number}")
    return number


def _positions(indices: Tensor, length: int) -> list[int]:
    return [int(i) for i in trace.known(trace.checked_offsets(indices, length, 1)).flat]


def _whole_shape(item_shape: Tensor | None) -> tuple[int, ...] | None:
    """None if the rank or a dimension is left open."""
    if item_shape is None or item_shape.rank == 0 or (trace.known(item_shape) < 0).any():
        return None
    return known_shape(item_shape)


def _zeros(shape: Sequence[int], dtype: DType) -> Value:
    return trace.broadcast_to(trace.constant(b"" if dtype.hasobject else 0, dtype), shape)


def _new_list(length: int, item_shape: Tensor, data_type: int) -> Value:
    shape = _whole_shape(item_shape)
    if shape is None or data_type not in _NUMBER_TYPES:
        check_count("items", length, MAX_LIST_ITEMS)
        return trace.constant(np.full(length, None))
    return _zeros((length, *shape), np.dtype(_NUMBER_TYPES[data_type]))


def _resized(items: Value, length: int) -> Value:
    check_count("items", length, MAX_LIST_ITEMS)
    kept = trace.slice_axis(items, 0, 0, length)
    margins = [(0, length - kept.shape[0])] + [(0, 0)] * (items.rank - 1)
    return trace.pad(kept, margins, 0 if _is_dense(items) else trace.constant(np.array(None)))


def _rows(x: Value) -> list[Value | None]:
    require(x.rank, "a scalar has no items")
    check_count("items", x.shape[0], MAX_LIST_ITEMS)
    return [trace.reshape(trace.slice_axis(x, 0, i, i + 1), x.shape[1:]) for i in range(x.shape[0])]


def _items(items: Value) -> list[Value | None]:
    return _rows(items) if _is_dense(items) else [x if x is None else trace.constant(x) for x in trace.known(items)]


def _filled(items: Value, item_shape: Tensor | None, dtype: DType) -> list[Value]:
    """The items, with zeros for those that are not set."""
    every = _items(items)
    shapes = {x.shape for x in every if x is not None}
    shape = shapes.pop() if len(shapes) == 1 else _whole_shape(item_shape)
    require(shape is not None or all(every), "an item is not set, and its shape is not known")
    return [x or _zeros(shape or (), dtype) for x in every]


def _stacked(every: Sequence[Value], item_shape: Tensor, dtype: DType) -> Value:
    if every:
        return trace.concatenate([trace.expand_dims(item, 0) for item in every], 0)
    shape = _whole_shape(item_shape)
    require(shape is not None, "there are no items, and their shape is not known")
    return _zeros((0, *(shape or ())), dtype)


def _replaced(every: list[Value | None], indices: Tensor, replacements: Sequence[Value | None]) -> Value:
    require(indices.size == len(replacements), f"{indices.size} indices do not fit {len(replacements)} items")
    placed = dict(zip(_positions(indices, len(every)), replacements, strict=True))
    return _list_of([placed.get(position, item) for position, item in enumerate(every)])


def _list_of(every: Sequence[Value | None]) -> Value:
    numbers = [item for item in every if item and _is_dense(item)]
    if len(numbers) == len(every) and len({item.type for item in numbers}) == 1:
        return trace.concatenate([trace.expand_dims(item, 0) for item in numbers], 0)
    return trace.constant(np.fromiter((item and trace.known(item).copy() for item in every), object))
