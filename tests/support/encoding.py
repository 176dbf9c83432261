"""How the values of constants are laid out in a file."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema


def encode_values(values, type_name):
    if type_name == "STRING":
        strings = [item.encode() if isinstance(item, str) else bytes(item) for item in values.flat]
        offsets = np.cumsum([4 * (len(strings) + 2), *map(len, strings)])
        return np.int32([len(strings), *offsets]).tobytes() + b"".join(strings)
    if type_name in ("INT4", "UINT4", "INT2"):
        bits = np.unpackbits(values.astype(np.uint8).reshape(-1, 1), axis=1, bitorder="little")
        return np.packbits(bits[:, : int(type_name[-1])], bitorder="little").tobytes()
    return values.astype(type_name.lower()).tobytes()


def _compressed_level(is_kept):
    level = schema.DimensionMetadataT(format=schema.DimensionType.SPARSE_CSR)
    level.arraySegmentsType = level.arrayIndicesType = schema.SparseIndexVector.Int32Vector
    level.arraySegments = schema.Int32VectorT([0, *np.cumsum(is_kept.sum(axis=1)).tolist()])
    level.arrayIndices = schema.Int32VectorT(np.nonzero(is_kept)[1].tolist())
    return level


def compress(values, sparse):
    """The values that a sparse tensor stores, and its SparsityParameters. Axes of blocks are dense."""
    blocks, rank = sparse.blocks or {}, values.ndim
    order = [*(sparse.order or range(rank)), *range(rank, rank + len(blocks))]
    split = [
        part for axis, size in enumerate(values.shape) for part in (size // blocks.get(axis, 1), blocks.get(axis, 1))
    ]
    outer, inner = [2 * axis for axis in order[:rank]], [2 * axis + 1 for axis in blocks]
    unit = [2 * axis + 1 for axis in range(rank) if axis not in blocks]
    nodes = values.reshape(split).transpose(outer + inner + unit)[np.newaxis]
    levels = []
    for kind in sparse.levels + "d" * len(blocks):
        is_kept = np.ones(nodes.shape[:2], bool)
        if kind == "s":
            is_kept = nodes.any(axis=tuple(range(2, nodes.ndim)))
        levels.append(
            _compressed_level(is_kept) if kind == "s" else schema.DimensionMetadataT(denseSize=nodes.shape[1])
        )
        nodes = nodes[is_kept]
    return nodes.ravel(), schema.SparsityParametersT(order, list(blocks), levels)
