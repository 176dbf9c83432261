"""Describes tensors with the dictionaries that LiteRT gives."""

from typing import Any

import numpy as np

from litejit.format import ABSENT, Sparsity, TensorInfo
from litejit.runtime import Runner


def tensor_details(runner: Runner, index: int) -> dict[str, Any]:
    info, shape = runner.subgraph.tensors[index], runner.shapes[index]
    quantization = info.quantization
    scales = np.array(quantization.scales if quantization else (), np.float32)
    zero_points = np.array(quantization.zero_points if quantization else ()).astype(np.int32)
    return {
        "name": info.name,
        "index": index,
        "shape": np.array(shape, np.int32),
        "shape_signature": np.array(shape if info.shape_signature == info.shape else info.shape_signature, np.int32),
        "dtype": element_class(info),
        "quantization": (float(scales[0]), int(zero_points[0])) if len(scales) == 1 else (0.0, 0),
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


def _sparsity_details(sparsity: Sparsity) -> dict[str, Any]:
    return {
        "traversal_order": np.array(sparsity.traversal_order, np.int32),
        "block_map": np.array(sparsity.block_map, np.int32),
        "dim_metadata": [
            {"format": 0, "dense_size": level.dense_size}
            if level.segments is None
            else {"format": 1, "array_segments": np.array(level.segments), "array_indices": np.array(level.indices)}
            for level in sparsity.dimensions
        ],
    }
