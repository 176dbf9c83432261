"""Describes tensors with the dictionaries that LiteRT gives."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from litejit.format import ABSENT, Sparsity, TensorInfo, decode_constant
from litejit.graph.scalar import Array
from litejit.runtime import Runner


def tensor_details(runner: Runner, index: int, compress_zero_points: bool = False) -> dict[str, Any]:
    tensors = runner.subgraph.tensors
    info, shape = tensors[index], runner.shapes[index]
    quantization = info.quantization
    scales = np.array(quantization.scales if quantization else (), np.float32)
    zero_points = np.array(quantization.zero_points if quantization else ()).astype(np.int32)
    overall = (float(scales[0]), int(zero_points[0])) if len(scales) == 1 else (0.0, 0)
    if quantization and quantization.block_size:
        scales = _stored(tensors, quantization.scales_tensor, np.float16)
        zero_points = _stored(tensors, quantization.zero_points_tensor, np.int32)
    elif compress_zero_points and (zero_points == zero_points[:1]).all():
        zero_points = zero_points[:1]
    return {
        "name": info.name,
        "index": index,
        "shape": np.array(shape, np.int32),
        "shape_signature": np.array(shape if info.shape_signature == info.shape else info.shape_signature, np.int32),
        "dtype": element_class(info),
        "quantization": overall,
        "quantization_parameters": {
            "scales": scales,
            "zero_points": zero_points,
            "quantized_dimension": quantization.axis if quantization else 0,
            "block_size": quantization.block_size if quantization else 0,
        },
        "sparsity_parameters": _sparsity_details(info.sparsity) if info.sparsity else {},
    }


def operator_details(runner: Runner, position: int) -> dict[str, Any]:
    node, tensors = runner.subgraph.operators[position], runner.subgraph.tensors
    return {
        "index": position,
        "op_name": node.name,
        "inputs": np.array(node.inputs, np.int32),
        "outputs": np.array(node.outputs, np.int32),
        "operand_types": [element_class(tensors[index]) for index in node.inputs if index != ABSENT],
        "result_types": [element_class(tensors[index]) for index in node.outputs if index != ABSENT],
    }


def element_class(info: TensorInfo) -> type:
    return np.bytes_ if info.type == "STRING" else info.dtype.type


@np.errstate(all="ignore")
def _stored(tensors: Sequence[TensorInfo], index: int, dtype: type) -> Array:
    is_stored = index != ABSENT and tensors[index].data is not None
    return np.array(decode_constant(tensors[index]).real if is_stored else (), dtype).ravel()


def _sparsity_details(sparsity: Sparsity) -> dict[str, Any]:
    return {
        "traversal_order": np.array(sparsity.traversal_order, np.int32),
        **({"block_map": np.array(sparsity.block_map, np.int32)} if sparsity.block_map else {}),
        "dim_metadata": [
            {"format": 0, "dense_size": level.dense_size}
            if level.segments is None
            else {"format": 1, "array_segments": np.array(level.segments), "array_indices": np.array(level.indices)}
            for level in sparsity.dimensions
        ],
    }
