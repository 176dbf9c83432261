"""Flex operators that are a builtin under another name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.ops.arithmetic.elements import require_kind, working_type
from litejit.ops.core import REGISTRY, Context, Tensor, require_dtype
from litejit.ops.flex.attributes import flex_operator, read_attributes
from litejit.ops.flex.complex_numbers import OF_COMPLEX, conjugate, in_numpy, total

_SAME_NAME = """
    Abs Add AddN ArgMax ArgMin Atan2 Bitcast BitwiseXor BroadcastArgs BroadcastTo Bucketize Cast Ceil ComplexAbs Cos
    Cumsum Div Elu Equal Exp ExpandDims Fill Floor FloorDiv FloorMod Gather GatherNd Greater GreaterEqual Imag LeakyRelu
    Less LessEqual Log LogSoftmax LogicalAnd LogicalNot LogicalOr MatrixDiag MatrixSetDiag Maximum Mean Minimum
    MirrorPad Mul Multinomial Neg NotEqual OneHot Pack Pad Pow RandomStandardNormal RandomUniform Range Rank Real Relu
    Relu6 Reshape ResizeNearestNeighbor ReverseSequence ReverseV2 RightShift Round Rsqrt ScatterNd SegmentSum Select
    SelectV2 Shape Sign Sin Slice Softmax SparseToDense Split SplitV Sqrt Square SquaredDifference Squeeze StridedSlice
    Sub Sum Tanh Tile Transpose Unique Unpack UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd
    UnsortedSegmentSum Where ZerosLike"""
_OTHER_NAME = {
    "AddV2": "ADD",
    "All": "REDUCE_ALL",
    "Any": "REDUCE_ANY",
    "BatchMatMul": "BATCH_MATMUL",
    "BatchMatMulV2": "BATCH_MATMUL",
    "BatchToSpaceND": "BATCH_TO_SPACE_ND",
    "MatMul": "BATCH_MATMUL",
    "Max": "REDUCE_MAX",
    "Min": "REDUCE_MIN",
    "PadV2": "PADV2",
    "Prod": "REDUCE_PROD",
    "RealDiv": "DIV",
    "Sigmoid": "LOGISTIC",
    "SpaceToBatchND": "SPACE_TO_BATCH_ND",
    "TopKV2": "TOPK_V2",
}
BUILTIN_OF = {
    name: "".join(f"_{letter}" if letter.isupper() else letter.upper() for letter in name)[1:]
    for name in _SAME_NAME.split()
} | _OTHER_NAME
"""Those that take the builtin's inputs in the builtin's order."""

_OPTION_OF = {"N": "values_count", "num_split": "num_splits", "transpose_a": "adj_x", "transpose_b": "adj_y"}
"""Other attributes have the names of the builtins' options."""
_DEFAULTS: dict[str, dict[str, Any]] = {"LeakyRelu": {"alpha": 0.2}, "OneHot": {"axis": -1}, "Softmax": {"beta": 1.0}}


def call_builtin(op: Context, name: str, inputs: Sequence[Value], /, **options: Any) -> Sequence[Value]:
    """Half-precision floats are computed as float32, which more builtins take."""

    def described(x: Value, value: Value | None) -> Tensor:
        dtype = x.dtype if name == "BITCAST" else working_type(x.dtype)
        info = replace(op.nth_output(0).info, type="STRING" if dtype.hasobject else dtype.name.upper(), dtype=dtype)
        return Tensor(op.outputs[0].index, info, value and trace.cast(value, dtype))

    node = replace(op.operator, name=name, is_custom=False, options=options)
    context = replace(op, operator=node, outputs=[described(output, None) for output in op.outputs])
    results = REGISTRY[name](context, [described(x, x) for x in inputs])
    require(len(results) == len(op.outputs), f"it has {len(results)} outputs, not {len(op.outputs)}")
    return [trace.cast(result, output.dtype) for result, output in zip(results, op.outputs, strict=True)]


@flex_operator(*BUILTIN_OF, types="as the builtin", runs="mixed")
def renamed(op: Context, *inputs: Tensor) -> Sequence[Value]:
    name, attributes = op.operator.name.removeprefix("Flex"), read_attributes(op.operator.custom_options)
    options = _DEFAULTS.get(name, {}) | {_OPTION_OF.get(key, key): value for key, value in attributes.items()}
    is_complex = bool(inputs) and inputs[0].dtype.kind == "c"
    if is_complex and name in ("Sum", "Mean") and len(inputs) == 2:
        return [total(*inputs, is_mean=name == "Mean", keep_dims=bool(options.get("keep_dims")))]
    if is_complex and name in OF_COMPLEX:
        count = getattr(OF_COMPLEX[name], "nin", 1)
        require(len(inputs) == count, f"it takes {count} inputs, not {len(inputs)}")
        require_kind("c", *inputs)
        return [in_numpy(OF_COMPLEX[name], bool if "Equal" in name else inputs[0].dtype, *inputs)]
    # An adjoint is conjugated as well as transposed.
    adjoints = dict(enumerate(map(attributes.get, ("adj_x", "adj_y"))))
    operands = [conjugate(x) if adjoints.get(position) else x for position, x in enumerate(inputs)]
    return call_builtin(op, BUILTIN_OF[name], operands, **options)


@flex_operator("ConcatV2")
def concat(op: Context, first: Tensor, *others: Tensor) -> Value:
    *parts, axis = first, *others
    return trace.concatenate(parts, trace.option(axis).item())


@flex_operator("GatherV2")
def gather(op: Context, x: Tensor, indices: Tensor, axis: Tensor, *, batch_dims: int = 0) -> Sequence[Value]:
    return call_builtin(op, "GATHER", [x, indices], axis=trace.option(axis).item(), batch_dims=batch_dims)


@flex_operator("Identity", "IdentityN", "Snapshot", "StopGradient", "PreventGradient")
def identity(op: Context, *inputs: Tensor) -> Sequence[Value]:
    return inputs


@flex_operator("Size")
def size(op: Context, x: Tensor) -> Value:
    require_dtype(op.output, np.int32, np.int64)
    return trace.constant(x.size, op.output.dtype)


@flex_operator("BiasAdd", types="floats, integers")
def bias_add(op: Context, x: Tensor, bias: Tensor, *, data_format: str = "NHWC") -> Sequence[Value]:
    axis = 1 if data_format == "NCHW" else x.rank - 1
    require(
        x.rank >= 2 and bias.shape == (x.shape[axis],), f"a bias of {list(bias.shape)} does not fit {list(x.shape)}"
    )
    return call_builtin(op, "ADD", [x, trace.reshape(bias, bias.shape + (1,) * (x.rank - 1 - axis))])
