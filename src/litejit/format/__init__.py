"""Reads .tflite files into frozen, validated, plain data. Knows nothing of running them."""

from litejit.format.constants import decode_constant
from litejit.format.dtypes import dtype_of
from litejit.format.flexbuffer import read_flexbuffer
from litejit.format.model import (
    ABSENT,
    Model,
    Operator,
    Quantization,
    Signature,
    SparseDimension,
    Sparsity,
    Subgraph,
    TensorInfo,
)
from litejit.format.reader import read_model

__all__ = [
    "ABSENT",
    "Model",
    "Operator",
    "Quantization",
    "Signature",
    "SparseDimension",
    "Sparsity",
    "Subgraph",
    "TensorInfo",
    "decode_constant",
    "dtype_of",
    "read_flexbuffer",
    "read_model",
]
