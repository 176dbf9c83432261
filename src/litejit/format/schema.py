"""The enums, unions and tables of the TFLite schema.

An enum lists its values from 0, and a union its members from 1. A table lists its fields in slot order, each as
`name:type=default`. The type is `int` and the default zero unless given, and `-` is a slot that is not read. A type is
a scalar, an enum, a union (two slots), a table, `string`, `bytes` (copied), `view` (bytes in place), `[type]` (a tuple)
or `{scalar}` (a NumPy array in place).
"""

BUILTIN_OPERATORS = """
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR
    FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION
    LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH
    CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER
    BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE
    BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM
    ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE
    TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK
    LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD
    RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N
    GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE
    NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL
    PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE
    HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE
    ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU
    DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2
    UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE
    STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE
    STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE
    STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG STABLEHLO_MINIMUM
    STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT STABLEHLO_SELECT
    STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT STABLEHLO_DYNAMIC_SLICE
    STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA STABLEHLO_DOT_GENERAL STABLEHLO_REDUCE_WINDOW
    STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE STABLEHLO_RNG_BIT_GENERATOR
    REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE
"""

ENUMS: dict[str, tuple[str, str]] = {
    "ActivationFunctionType": ("byte", "NONE RELU RELU_N1_TO_1 RELU6 TANH SIGN_BIT"),
    "CombinerType": ("byte", "SUM MEAN SQRTN"),
    "CustomOptionsFormat": ("byte", "FLEXBUFFERS"),
    "DimensionType": ("byte", "DENSE SPARSE_CSR"),
    "FullyConnectedOptionsWeightsFormat": ("byte", "DEFAULT SHUFFLED4x16INT8"),
    "LSHProjectionType": ("byte", "UNKNOWN SPARSE DENSE"),
    "LSTMKernelType": ("byte", "FULL BASIC"),
    "MirrorPadMode": ("byte", "REFLECT SYMMETRIC"),
    "Padding": ("byte", "SAME VALID"),
    "ReduceWindowFunction": ("int", "UNSUPPORTED ADD MUL MINIMUM MAXIMUM ALL ANY"),
    "RngAlgorithm": ("byte", "DEFAULT PHILOX THREEFRY"),
    "StablehloComparisonDirection": (
        "uint",
        """STABLEHLO_COMPARISON_DIRECTION_EQ STABLEHLO_COMPARISON_DIRECTION_NE STABLEHLO_COMPARISON_DIRECTION_GE
        STABLEHLO_COMPARISON_DIRECTION_GT STABLEHLO_COMPARISON_DIRECTION_LE STABLEHLO_COMPARISON_DIRECTION_LT""",
    ),
    "StablehloComparisonType": (
        "uint",
        """STABLEHLO_COMPARISON_TYPE_NOTYPE STABLEHLO_COMPARISON_TYPE_FLOAT STABLEHLO_COMPARISON_TYPE_FLOAT_TOTAL_ORDER
        STABLEHLO_COMPARISON_TYPE_SIGNED STABLEHLO_COMPARISON_TYPE_UNSIGNED""",
    ),
    "StablehloPrecisionConfig": ("uint", "DEFAULT HIGH HIGHEST"),
    "TensorType": (
        "byte",
        """FLOAT32 FLOAT16 INT32 UINT8 INT64 STRING BOOL INT16 COMPLEX64 INT8 FLOAT64 COMPLEX128 UINT64 RESOURCE VARIANT
        UINT32 UINT16 INT4 BFLOAT16 INT2 UINT4 FLOAT8_E4M3FN FLOAT8_E5M2""",
    ),
}
"""The scalar type that stores each enum, and its values."""

UNIONS: dict[str, str] = {
    "QuantizationDetails": "CustomQuantization BlockwiseQuantization MultiAxisQuantization",
    "SparseIndexVector": "Int32Vector Uint16Vector Uint8Vector",
    "BuiltinOptions": """
        Conv2DOptions DepthwiseConv2DOptions ConcatEmbeddingsOptions LSHProjectionOptions Pool2DOptions SVDFOptions
        RNNOptions FullyConnectedOptions SoftmaxOptions ConcatenationOptions AddOptions L2NormOptions
        LocalResponseNormalizationOptions LSTMOptions ResizeBilinearOptions CallOptions ReshapeOptions SkipGramOptions
        SpaceToDepthOptions EmbeddingLookupSparseOptions MulOptions PadOptions GatherOptions BatchToSpaceNDOptions
        SpaceToBatchNDOptions TransposeOptions ReducerOptions SubOptions DivOptions SqueezeOptions SequenceRNNOptions
        StridedSliceOptions ExpOptions TopKV2Options SplitOptions LogSoftmaxOptions CastOptions DequantizeOptions
        MaximumMinimumOptions ArgMaxOptions LessOptions NegOptions PadV2Options GreaterOptions GreaterEqualOptions
        LessEqualOptions SelectOptions SliceOptions TransposeConvOptions SparseToDenseOptions TileOptions
        ExpandDimsOptions EqualOptions NotEqualOptions ShapeOptions PowOptions ArgMinOptions FakeQuantOptions
        PackOptions LogicalOrOptions OneHotOptions LogicalAndOptions LogicalNotOptions UnpackOptions FloorDivOptions
        SquareOptions ZerosLikeOptions FillOptions BidirectionalSequenceLSTMOptions BidirectionalSequenceRNNOptions
        UnidirectionalSequenceLSTMOptions FloorModOptions RangeOptions ResizeNearestNeighborOptions LeakyReluOptions
        SquaredDifferenceOptions MirrorPadOptions AbsOptions SplitVOptions UniqueOptions ReverseV2Options AddNOptions
        GatherNdOptions CosOptions WhereOptions RankOptions ReverseSequenceOptions MatrixDiagOptions QuantizeOptions
        MatrixSetDiagOptions HardSwishOptions IfOptions WhileOptions DepthToSpaceOptions NonMaxSuppressionV4Options
        NonMaxSuppressionV5Options ScatterNdOptions SelectV2Options DensifyOptions SegmentSumOptions BatchMatMulOptions
        CumsumOptions CallOnceOptions BroadcastToOptions Rfft2dOptions Conv3DOptions HashtableOptions
        HashtableFindOptions HashtableImportOptions HashtableSizeOptions VarHandleOptions ReadVariableOptions
        AssignVariableOptions RandomOptions BucketizeOptions GeluOptions DynamicUpdateSliceOptions
        UnsortedSegmentProdOptions UnsortedSegmentMaxOptions UnsortedSegmentMinOptions UnsortedSegmentSumOptions
        ATan2Options SignOptions BitcastOptions BitwiseXorOptions RightShiftOptions""",
    "BuiltinOptions2": """
        StablehloConcatenateOptions StablehloBroadcastInDimOptions StablehloSliceOptions StablehloConvolutionOptions
        StablehloCustomCallOptions StablehloReduceOptions StablehloScatterOptions StablehloCompareOptions
        StablehloDynamicSliceOptions StablehloPadOptions StablehloIotaOptions StablehloDotGeneralOptions
        StablehloReduceWindowOptions StablehloSortOptions StablehloWhileOptions StablehloGatherOptions
        StablehloTransposeOptions DilateOptions StablehloRngBitGeneratorOptions ReduceWindowOptions
        StableHLOCompositeOptions StablehloShiftLeftOptions StablehloCaseOptions""",
}

_ACTIVATION = "fused_activation_function:ActivationFunctionType"
_ASYMMETRIC = "asymmetric_quantize_inputs:bool"
_BIAS_TYPE = "quantized_bias_type:TensorType"
_DILATION = "dilation_w_factor=1 dilation_h_factor=1"
_LSTM = f"{_ACTIVATION} cell_clip:float proj_clip:float"
_PRECISION = "precision_config:[StablehloPrecisionConfig]"
_WINDOW = "padding:Padding stride_w stride_h"

TABLES: dict[str, str] = {
    "Model": """version:uint operator_codes:[OperatorCode] subgraphs:[SubGraph] description:string buffers:[Buffer] -
        metadata:[Metadata] signature_defs:[SignatureDef] - -""",
    "OperatorCode": "deprecated_builtin_code:byte custom_code:string version=1 builtin_code",
    "SubGraph": "tensors:[Tensor] inputs:[int] outputs:[int] operators:[Operator] name:string -",
    "Buffer": "data:view offset:ulong size:ulong",
    "Metadata": "name:string buffer:uint",
    "SignatureDef": "inputs:[TensorMap] outputs:[TensorMap] signature_key:string - subgraph_index:uint",
    "TensorMap": "name:string tensor_index:uint",
    "Operator": """opcode_index:uint inputs:[int] outputs:[int] builtin_options:BuiltinOptions custom_options:bytes - -
        intermediates:[int] large_custom_options_offset:ulong large_custom_options_size:ulong
        builtin_options_2:BuiltinOptions2 -""",
    "Tensor": """shape:[int] type:TensorType buffer:uint name:string quantization:QuantizationParameters
        is_variable:bool sparsity:SparsityParameters shape_signature:[int] - - external_buffer:uint""",
    "QuantizationParameters": "- - scale:{float} zero_point:{long} details:QuantizationDetails quantized_dimension",
    "CustomQuantization": "-",
    "BlockwiseQuantization": "scales zero_points block_size block_shape:[int]",
    "MultiAxisQuantization": "- - - -",
    "SparsityParameters": "traversal_order:[int] block_map:[int] dim_metadata:[DimensionMetadata]",
    "DimensionMetadata": """format:DimensionType dense_size array_segments:SparseIndexVector
        array_indices:SparseIndexVector""",
    "Int32Vector": "values:{int}",
    "Uint16Vector": "values:{ushort}",
    "Uint8Vector": "values:{ubyte}",
    # Options. A member of a union that is not listed has no fields.
    "AddOptions": f"{_ACTIVATION} pot_scale_int16:bool=1",
    "ArgMaxOptions": "output_type:TensorType",
    "ArgMinOptions": "output_type:TensorType",
    "BatchMatMulOptions": f"adj_x:bool adj_y:bool {_ASYMMETRIC}",
    "BidirectionalSequenceLSTMOptions": f"{_LSTM} merge_outputs:bool time_major:bool=1 {_ASYMMETRIC}",
    "BidirectionalSequenceRNNOptions": f"time_major:bool {_ACTIVATION} merge_outputs:bool {_ASYMMETRIC}",
    "BucketizeOptions": "boundaries:[float]",
    "CallOnceOptions": "init_subgraph_index",
    "CallOptions": "subgraph:uint",
    "CastOptions": "in_data_type:TensorType out_data_type:TensorType",
    "ConcatEmbeddingsOptions": "num_channels num_columns_per_channel:[int] embedding_dim_per_channel:[int]",
    "ConcatenationOptions": f"axis {_ACTIVATION}",
    "Conv2DOptions": f"{_WINDOW} {_ACTIVATION} {_DILATION} {_BIAS_TYPE}",
    "Conv3DOptions": f"padding:Padding stride_d stride_w stride_h {_ACTIVATION} dilation_d_factor=1 {_DILATION}",
    "CumsumOptions": "exclusive:bool reverse:bool",
    "DepthToSpaceOptions": "block_size",
    "DepthwiseConv2DOptions": f"{_WINDOW} depth_multiplier {_ACTIVATION} {_DILATION}",
    "DivOptions": _ACTIVATION,
    "EmbeddingLookupSparseOptions": "combiner:CombinerType",
    "FakeQuantOptions": "min:float max:float num_bits narrow_range:bool",
    "FullyConnectedOptions": f"""{_ACTIVATION} weights_format:FullyConnectedOptionsWeightsFormat keep_num_dims:bool
        {_ASYMMETRIC} {_BIAS_TYPE} quant_spec:bytes""",
    "GatherOptions": "axis batch_dims",
    "GeluOptions": "approximate:bool",
    "HashtableOptions": "table_id key_dtype:TensorType value_dtype:TensorType",
    "IfOptions": "then_subgraph_index else_subgraph_index",
    "L2NormOptions": _ACTIVATION,
    "LSHProjectionOptions": "type:LSHProjectionType",
    "LSTMOptions": f"{_LSTM} kernel_type:LSTMKernelType {_ASYMMETRIC}",
    "LeakyReluOptions": "alpha:float",
    "LocalResponseNormalizationOptions": "radius bias:float alpha:float beta:float",
    "MirrorPadOptions": "mode:MirrorPadMode",
    "MulOptions": _ACTIVATION,
    "OneHotOptions": "axis",
    "PackOptions": "values_count axis",
    "Pool2DOptions": f"{_WINDOW} filter_width filter_height {_ACTIVATION}",
    "RNNOptions": f"{_ACTIVATION} {_ASYMMETRIC}",
    "RandomOptions": "seed:long seed2:long",
    "ReduceWindowOptions": "reduce_function:ReduceWindowFunction",
    "ReducerOptions": "keep_dims:bool",
    "ReshapeOptions": "new_shape:[int]",
    "ResizeBilinearOptions": "- - align_corners:bool half_pixel_centers:bool",
    "ResizeNearestNeighborOptions": "align_corners:bool half_pixel_centers:bool",
    "ReverseSequenceOptions": "seq_dim batch_dim",
    "SVDFOptions": f"rank {_ACTIVATION} {_ASYMMETRIC}",
    "SequenceRNNOptions": f"time_major:bool {_ACTIVATION} {_ASYMMETRIC}",
    "ShapeOptions": "out_type:TensorType",
    "SkipGramOptions": "ngram_size max_skip_size include_all_ngrams:bool",
    "SoftmaxOptions": "beta:float",
    "SpaceToDepthOptions": "block_size",
    "SparseToDenseOptions": "validate_indices:bool",
    "SplitOptions": "num_splits",
    "SplitVOptions": "num_splits",
    "SqueezeOptions": "squeeze_dims:[int]",
    "StableHLOCompositeOptions": """name:string decomposition_subgraph_index composite_attributes:bytes
        composite_attributes_format:CustomOptionsFormat version""",
    "StablehloBroadcastInDimOptions": "broadcast_dimensions:[long]",
    "StablehloCaseOptions": "branch_subgraph_indices:[int]",
    "StablehloCompareOptions": "comparison_direction:StablehloComparisonDirection compare_type:StablehloComparisonType",
    "StablehloConcatenateOptions": "dimension:long",
    "StablehloConvolutionOptions": f"""window_strides:[long] padding:[long] lhs_dilation:[long] rhs_dilation:[long]
        window_reversal:[bool] input_batch_dimension:long input_feature_dimension:long input_spatial_dimensions:[long]
        kernel_input_feature_dimension:long kernel_output_feature_dimension:long kernel_spatial_dimensions:[long]
        output_batch_dimension:long output_feature_dimension:long output_spatial_dimensions:[long]
        feature_group_count:long batch_group_count:long {_PRECISION}""",
    "StablehloCustomCallOptions": """call_target_name:string has_side_effect:bool backend_config:string api_version
        called_computations:[int] custom_attributes:bytes""",
    "StablehloDotGeneralOptions": f"""lhs_batching_dimensions:[long] rhs_batching_dimensions:[long]
        lhs_contracting_dimensions:[long] rhs_contracting_dimensions:[long] {_PRECISION}""",
    "StablehloDynamicSliceOptions": "slice_sizes:[long]",
    "StablehloGatherOptions": """offset_dims:[long] collapsed_slice_dims:[long] start_index_map:[long]
        index_vector_dim:long slice_sizes:[long] indices_are_sorted:bool""",
    "StablehloIotaOptions": "iota_dimension:long",
    "StablehloPadOptions": "edge_padding_low:[long] edge_padding_high:[long] interior_padding:[long]",
    "StablehloReduceOptions": "dimensions:[long] body_subgraph_index",
    "StablehloReduceWindowOptions": """window_dimensions:[long] window_strides:[long] base_dilations:[long]
        window_dilations:[long] padding:[long] body_subgraph_index""",
    "StablehloRngBitGeneratorOptions": "algorithm:RngAlgorithm",
    "StablehloScatterOptions": """indices_are_sorted:bool update_window_dims:[long] inserted_window_dims:[long]
        scatter_dims_to_operand_dims:[long] index_vector_dim:long unique_indices:bool
        update_computation_subgraph_index""",
    "StablehloSliceOptions": "start_indices:[long] limit_indices:[long] strides:[long]",
    "StablehloSortOptions": "dimension:long is_stable:bool comparator_subgraph_index",
    "StablehloTransposeOptions": "permutation:[long]",
    "StablehloWhileOptions": "cond_subgraph_index body_subgraph_index",
    "StridedSliceOptions": "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask offset:bool",
    "SubOptions": f"{_ACTIVATION} pot_scale_int16:bool=1",
    "TransposeConvOptions": f"{_WINDOW} {_ACTIVATION} {_BIAS_TYPE}",
    "UnidirectionalSequenceLSTMOptions": f"{_LSTM} time_major:bool {_ASYMMETRIC} diagonal_recurrent_tensors:bool",
    "UniqueOptions": "idx_out_type:TensorType=2",
    "UnpackOptions": "num axis",
    "VarHandleOptions": "container:string shared_name:string",
    "WhileOptions": "cond_subgraph_index body_subgraph_index",
}


def fields_of(table: str) -> list[tuple[int, str, str, int]]:
    """The slot, name, type and default of each field. A union `x` comes after the field `x_type` that tags it."""
    fields = []
    slot = 0
    for word in TABLES.get(table, "").split():
        declaration, _, default = word.partition("=")
        name, _, kind = declaration.partition(":")
        if kind in UNIONS:
            fields.append((slot, f"{name}_type", "ubyte", 0))
            slot += 1
        if name != "-":
            fields.append((slot, name, kind or "int", int(default or 0)))
        slot += 1
    return fields
