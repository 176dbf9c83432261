"""Lookup tables. A hash table is a variable that holds None, and a dict from its first import on."""

from collections.abc import Sequence
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from litejit import trace
from litejit.graph.layout import Layout
from litejit.graph.nodes import Value, Variable, require
from litejit.graph.scalar import BOOL, Array, Expr, equal, select
from litejit.ops.control.variables import key_of
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import zero_of

_TYPES = "int64 to string, string to int64"
_TABLE = Variable((), np.dtype(object))


@operator("HASHTABLE", types=_TYPES)
def hashtable(op: Context, *, table_id: int, key_dtype: str, value_dtype: str) -> Value:
    require({key_dtype, value_dtype} == {"INT64", "STRING"}, f"a table cannot map {key_dtype} to {value_dtype}")
    return trace.constant([f"table {table_id} from {key_dtype} to {value_dtype}"], object)


@operator("HASHTABLE_IMPORT", types=_TYPES, runs="python")
def hashtable_import(op: Context, handle: Tensor, keys: Tensor, values: Tensor) -> Sequence[Value]:
    require(keys.shape == values.shape, f"keys {list(keys.shape)} and values {list(values.shape)} differ in shape")
    key = _table_key(handle, keys, values)
    trace.write(key, *trace.host(_imported, [trace.read(key, _TABLE), keys, values], [((), object)]))
    return []


@operator("HASHTABLE_FIND", types=_TYPES, runs="mixed")
def hashtable_find(op: Context, handle: Tensor, keys: Tensor, default: Tensor) -> Value:
    require(default.size > 0, "the default value is empty")
    table = trace.read(_table_key(handle, keys, default), _TABLE)
    results, kernel = [(keys.shape, default.dtype), ((), BOOL)], "find_strings" * keys.dtype.hasobject
    values, exists = trace.host(_found, [table, keys, default], results, kernel)
    trace.check(lambda flag: flag, exists, "the table is searched before anything was imported")
    return values


@operator("HASHTABLE_SIZE", types=_TYPES, runs="python")
def hashtable_size(op: Context, handle: Tensor) -> Sequence[Value]:
    key = key_of(handle)
    require(key.startswith("table"), f"{key} is not a table")
    return trace.host(_size, [trace.read(key, _TABLE)], [((1,), np.int64)])


@operator("HASHTABLE_LOOKUP", types="int32 to any")
def hashtable_lookup(op: Context, wanted: Tensor, keys: Tensor, rows: Tensor) -> Sequence[Value]:
    """The row for each wanted key among ascending keys, or zeros, and whether it was found."""
    for x in wanted, keys:
        require_dtype(x, np.int32)
        require(x.rank == 1, f"keys must have rank 1, not {x.rank}")
    require(rows.shape[:1] == keys.shape and keys.size, f"{keys.size} keys cannot index values of {list(rows.shape)}")
    positions, keys_at = _searched(wanted, keys), partial(trace.gather, keys, Layout(wanted.shape, (0,)))
    hits = trace.elementwise(equal, keys_at(positions), wanted)
    column = trace.reshape(hits, wanted.shape + (1,) * (rows.rank - 1))
    return trace.elementwise(select, column, trace.take(rows, positions, 0), zero_of(rows)), trace.cast(hits, np.uint8)


def _table_key(handle: Tensor, keys: Tensor, values: Tensor) -> str:
    key, mapping = key_of(handle), f"from {keys.info.type} to {values.info.type}"
    require(key.endswith(mapping), f"{key} is not a table {mapping}")
    return key


def _imported(table: Array, keys: Array, values: Array) -> Sequence[Any]:
    """Of equal keys the first wins, as the first import does."""
    if table.item() is not None:
        return [table]
    return [dict(zip(keys.ravel()[::-1].tolist(), values.ravel()[::-1].tolist(), strict=True))]


def _found(table: Array, keys: Array, default: Array) -> Sequence[Any]:
    entries, missing = table.item(), default.item(0)
    found = map((entries or {}).get, keys.ravel().tolist(), repeat(missing))
    return [np.fromiter(found, default.dtype, keys.size), entries is not None]


def _size(table: Array) -> Sequence[int]:
    return [len(table.item() or ())]


def _searched(wanted: Value, keys: Value) -> Value:
    """A binary search for the first key that is not below each wanted one, or else for the last."""
    positions, count = trace.broadcast_to(np.int32(0), wanted.shape), keys.size
    while half := count // 2:
        probed = trace.gather(keys, Layout(wanted.shape, (0,), half - 1), positions)
        positions = trace.elementwise(partial(_advanced, half), positions, probed, wanted)
        count -= half
    return positions


def _advanced(half: int, position: Expr, key: Expr, wanted: Expr) -> Expr:
    return select(key < wanted, position + half, position)
