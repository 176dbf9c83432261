"""Makes the options table of a builtin operator from keywords."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from support.tensors import type_name


def members(enum):
    return {name: value for name, value in vars(enum).items() if not name.startswith("_")}


def squash(name):
    """The same for a name in snake, camel or upper case."""
    return name.replace("_", "").lower()


_ENUMS = """ActivationFunctionType CombinerType CustomOptionsFormat FullyConnectedOptionsWeightsFormat LSHProjectionType
    LSTMKernelType MirrorPadMode Padding ReduceWindowFunction RngAlgorithm StablehloComparisonDirection
    StablehloComparisonType StablehloPrecisionConfig TensorType"""
# Where two of these enums share a name, it has the same value in both.
ENUM_VALUES = {name: value for enum in _ENUMS.split() for name, value in members(getattr(schema, enum)).items()}
_TABLES = {squash(name): name for name in [*members(schema.BuiltinOptions), *members(schema.BuiltinOptions2)]}
_IRREGULAR_TABLES = {
    "Conv3DOptions": "CONV_3D_TRANSPOSE",
    "L2NormOptions": "L2_NORMALIZATION",
    "MaximumMinimumOptions": "MAXIMUM MINIMUM",
    "Pool2DOptions": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "RandomOptions": "RANDOM_STANDARD_NORMAL RANDOM_UNIFORM MULTINOMIAL",
    "ReducerOptions": "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL",
    "SequenceRNNOptions": "UNIDIRECTIONAL_SEQUENCE_RNN",
}


def table_of(operator):
    """The name of an operator's options table, or None if it has none."""
    irregular = (table for table, operators in _IRREGULAR_TABLES.items() if operator in operators.split())
    return next(irregular, _TABLES.get(squash(operator) + "options"))


def _stored(value, is_number):
    if isinstance(value, type | np.dtype):
        value = type_name(value)
    if isinstance(value, str):
        return ENUM_VALUES[value] if is_number else value
    if isinstance(value, bytes | list | tuple | np.ndarray):
        return [_stored(item, True) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def set_options(operator, table_name, options):
    """Fills in an OperatorT. Strides that are not given are 1; other fields have the schema's defaults."""
    table = getattr(schema, f"{table_name}T")()
    fields = {squash(field): field for field in vars(table)}
    strides = {name: 1 for name in ("stride_d", "stride_h", "stride_w") if squash(name) in fields}
    for name, value in (strides | options).items():
        if squash(name) not in fields:
            raise TypeError(f"{table_name} has no field {name}")
        field = fields[squash(name)]
        setattr(table, field, _stored(value, is_number=getattr(table, field) is not None))
    if hasattr(schema.BuiltinOptions, table_name):
        operator.builtinOptionsType, operator.builtinOptions = getattr(schema.BuiltinOptions, table_name), table
    else:
        operator.builtinOptions2Type, operator.builtinOptions2 = getattr(schema.BuiltinOptions2, table_name), table
