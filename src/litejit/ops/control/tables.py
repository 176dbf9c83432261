"""Lookup tables. A hash table is a variable that holds None, and a dict from its first import on."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, Variable, require
from litejit.graph.scalar import Array
from litejit.ops.control.variables import key_of
from litejit.ops.core import Context, Tensor, operator, require_dtype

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


@operator("HASHTABLE_FIND", types=_TYPES, runs="python")
def hashtable_find(op: Context, handle: Tensor, keys: Tensor, default: Tensor) -> Sequence[Value]:
    require(default.size > 0, "the default value is empty")
    table = trace.read(_table_key(handle, keys, default), _TABLE)
    return trace.host(_found, [table, keys, default], [(keys.shape, default.dtype)])


@operator("HASHTABLE_SIZE", types=_TYPES, runs="python")
def hashtable_size(op: Context, handle: Tensor) -> Sequence[Value]:
    key = key_of(handle)
    require(key.startswith("table"), f"{key} is not a table")
    return trace.host(_size, [trace.read(key, _TABLE)], [((1,), np.int64)])


@operator("HASHTABLE_LOOKUP", types="int32 to any", runs="python")
def hashtable_lookup(op: Context, wanted: Tensor, keys: Tensor, rows: Tensor) -> Sequence[Value]:
    """The row for each wanted key among ascending keys, or zeros, and whether it was found."""
    for x in wanted, keys:
        require_dtype(x, np.int32)
        require(x.rank == 1, f"keys must have rank 1, not {x.rank}")
    require(rows.shape[:1] == keys.shape and keys.size, f"{keys.size} keys cannot index values of {list(rows.shape)}")
    results = (wanted.shape + rows.shape[1:], rows.dtype), (wanted.shape, np.uint8)
    return trace.host(_searched, [wanted, keys, rows], results)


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
    require(entries is not None, "the table is searched before anything was imported")
    return [np.fromiter(map(entries.get, keys.ravel().tolist(), repeat(missing)), default.dtype, keys.size)]


def _size(table: Array) -> Sequence[int]:
    return [len(table.item() or ())]


def _searched(wanted: Array, keys: Array, rows: Array) -> Sequence[Array]:
    positions = np.searchsorted(keys[:-1], wanted)
    hits, found = keys[positions] == wanted, rows.take(positions, axis=0)
    found[~hits] = b"" if rows.dtype.hasobject else 0
    return found, hits
