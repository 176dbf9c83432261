"""A model for each operator that LiteRT has, at any size. Most work on a picture of shape [1, n, n, n]."""

import struct

import numpy as np
from support import Const, Graph, Input, Output, Sparse, Variable, build_model, one_operator, random_array
from support.control import assign, like, read
from support.layers import layer_operands

F32, I8, I32, BOOL = np.float32, np.int8, np.int32, np.bool_


def cases(n):
    """Yields (name, type, model). The type is given only where an operator has two cases."""
    rng = np.random.default_rng(n)
    for dtype in F32, I8:
        for names, inputs, outputs, options in _in_both_types(rng, n, dtype):
            for name in names.split():
                yield name, dtype.__name__, one_operator(name, inputs, outputs, **options)
    for names, inputs, outputs, options in _in_one_type(rng, n):
        for name in names.split():
            yield name, "", one_operator(name, inputs, outputs, **options)
    for names, graph in _with_graphs(rng, n):
        for name in names.split():
            yield name, "", build_model(graph)


def _case(names, inputs, outputs, **options):
    return names, inputs, outputs, options


def _in_both_types(rng, n, dtype):
    def quantized(scale=1 / 64, zero=0):
        return (scale, zero) if dtype is I8 else ()

    def tensor(*shape, low=None, role=Input):
        return role(random_array(rng, shape, dtype, low), *quantized())

    def result(*quantization, shape=()):
        return Output(dtype, *quantized(*quantization), shape=shape)

    def layer(x_shape, weights_shape, axis=0):
        return layer_operands(rng, "int8 per channel" if dtype is I8 else "float32", x_shape, weights_shape, axis)

    shape, half, rows = (1, n, n, n), n // 2, n * n
    x, y, out, fill = tensor(*shape), tensor(*shape), result(), tensor(role=Const)
    positive, matrix = tensor(*shape, low=1 if dtype is I8 else 0.1), tensor(rows, n)
    ids, margins = random_array(rng, rows, I32, 0, rows - 1), Const([[0, 0], [1, 1], [1, 1], [0, 0]])
    blocks, window = [Const([2, 2]), Const([[0, 0], [0, 0]])], {"filter_height": 3, "filter_width": 3}
    yield _case("ABS ELU EXP GELU HARD_SWISH RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1", [x], result(1 / 50, 3))
    yield _case("LEAKY_RELU", [x], out, alpha=0.2)
    yield _case("LOG RSQRT SQRT", [positive], out)
    yield _case("LOGISTIC", [x], result(1 / 256, -128))
    yield _case("SOFTMAX", [x], result(1 / 256, -128), beta=1.0)
    yield _case("LOG_SOFTMAX", [x], result(1 / 16, 127))
    yield _case("TANH L2_NORMALIZATION", [x], result(1 / 128))
    yield _case("QUANTIZE", [x], Output(I8, 1 / 50, 3))
    yield _case("ADD SUB MUL SQUARED_DIFFERENCE MAXIMUM MINIMUM", [x, y], out)
    yield _case("DIV", [x, positive], out)
    yield _case("PRELU", [x, tensor(n, role=Const)], out)
    yield _case("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", [x, y], BOOL)
    yield _case("SELECT SELECT_V2", [random_array(rng, shape, BOOL), x, y], out)
    yield _case("CAST", [x], I32)
    yield _case("SUM MEAN REDUCE_MAX REDUCE_MIN", [x, Const([1, 2])], out)
    yield _case("REDUCE_PROD", [x, Const([3])], out)
    yield _case("ARG_MAX ARG_MIN", [x, Const(3)], I32, output_type=I32)
    yield _case("TOPK_V2", [x, Const(3)], [out, I32])
    yield _case("UNIQUE", [tensor(rows * 4)], [out, I32], idx_out_type=I32)
    yield _case("AVERAGE_POOL_2D MAX_POOL_2D", [x], out, **window)
    yield _case("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", [x, Const([2 * n, 2 * n])], out)
    for name, weights_shape, axis in ("CONV_2D", (n, 3, 3, n), 0), ("DEPTHWISE_CONV_2D", (1, 3, 3, n), 3):
        *inputs, output = layer(shape, weights_shape, axis)
        yield _case(name, inputs, output, **{"depth_multiplier": 1} if axis else {})
    picture, weights, bias, output = layer((1, half, half, n), (n, 3, 3, n))
    yield _case("TRANSPOSE_CONV", [Const(shape), weights, picture, bias], output, stride_h=2, stride_w=2)
    *inputs, output = layer((n, 8 * n), (8 * n, 8 * n))
    yield _case("FULLY_CONNECTED", inputs, output)
    yield _case("BATCH_MATMUL", [x, y], result(1 / 4))
    yield _case("CONCATENATION", [x, y], out, axis=3)
    yield _case("PACK", [x, y], out, values_count=2, axis=1)
    yield _case("UNPACK", [tensor(rows, 2, n)], [result(), result()], num=2, axis=1)
    yield _case("SPLIT", [Const(3), x], [result(), result()], num_splits=2)
    yield _case("SPLIT_V", [x, Const([1, n - 1]), Const(2)], [result(), result()], num_splits=2)
    yield _case("PAD MIRROR_PAD", [x, margins], out)
    yield _case("PADV2", [x, margins, fill], out)
    yield _case("DILATE", [x, Const([1, 2, 2, 1]), fill], out)
    edges = [0, 1, 1, 0]
    yield _case(
        "STABLEHLO_PAD", [x, fill], out, edge_padding_low=edges, edge_padding_high=edges, interior_padding=edges
    )
    yield _case("SPACE_TO_DEPTH DEPTH_TO_SPACE", [x], out, block_size=2)
    yield _case("SPACE_TO_BATCH_ND", [x, *blocks], out)
    yield _case("BATCH_TO_SPACE_ND", [tensor(4, half, half, n), *blocks], out)
    yield _case("TRANSPOSE", [x, Const([0, 3, 1, 2])], out)
    yield _case("REVERSE_V2", [x, Const([2])], out)
    yield _case("TILE", [x, Const([1, 1, 2, 1])], out)
    yield _case("BROADCAST_TO", [tensor(n, 1, n), Const(shape)], out)
    yield _case("RESHAPE", [x, Const([n, -1])], out)
    yield _case("EXPAND_DIMS", [x, Const(0)], out)
    yield _case("SQUEEZE", [x], out)
    yield _case("SLICE", [x, Const(edges), Const([1, n - 2, n - 2, n])], out)
    yield _case("STRIDED_SLICE", [x, Const(edges), Const(shape), Const([1, 2, 2, 1])], out)
    yield _case("DYNAMIC_UPDATE_SLICE", [x, tensor(1, half, half, n), I32(edges)], out)
    yield _case("GATHER", [matrix, ids], out)
    yield _case("GATHER_ND", [matrix, ids[:, None]], out)
    yield _case("EMBEDDING_LOOKUP", [ids, tensor(rows, n, role=Const)], F32)
    yield _case("SCATTER_ND", [ids[:, None], matrix, Const([rows, n])], out)
    yield _case("SPARSE_TO_DENSE", [np.arange(rows, dtype=I32) * n, Const([n**3]), tensor(rows), fill], out)
    yield _case("MATRIX_DIAG", [tensor(n, n)], out)
    yield _case("MATRIX_SET_DIAG", [x, tensor(1, n, n)], out)
    yield _case("FILL", [Const(shape), tensor()], out)
    yield _case("WHERE", [x], np.int64)
    yield _case("HASHTABLE_LOOKUP", [ids, np.arange(rows, dtype=I32), matrix], [out, np.uint8])
    sizes = [Const(np.int64(vector)) for vector in ([1, 3, 3, 1], [1, 2, 2, 1], [1, 1, 1, 1])]
    yield _case("REDUCE_WINDOW", [x, fill, *sizes], out, reduce_function="MAXIMUM")


def _in_one_type(rng, n):
    def floats(*shape, low=None):
        return random_array(rng, shape, low=low)

    def weights(*shape):
        return Const(floats(*shape) / F32(shape[-1] ** 0.5))

    shape, half, rows, units, seeds = (1, n, n, n), n // 2, n * n, 4 * n, {"seed": 1, "seed2": 2}
    x, y, positive, matrix = floats(*shape), floats(*shape), floats(*shape, low=0.1), floats(rows, n)
    flags, whole = random_array(rng, shape, BOOL), random_array(rng, shape, I32)
    bytes_, ids = Input(random_array(rng, shape, I8), 1 / 64), random_array(rng, rows, I32, 0, n - 1)
    yield _case("CEIL COS FLOOR NEG ROUND SIGN SIN SQUARE ZEROS_LIKE", [x], F32)
    yield _case("ADD_N ATAN2 STABLEHLO_ADD STABLEHLO_MAXIMUM STABLEHLO_MINIMUM STABLEHLO_MULTIPLY", [x, y], F32)
    yield _case("FLOOR_DIV FLOOR_MOD", [x, positive], F32)
    yield _case("POW", [positive, x], F32)
    yield _case("BITWISE_XOR RIGHT_SHIFT STABLEHLO_AND STABLEHLO_SHIFT_LEFT", [whole, whole % 16], I32)
    yield _case("LOGICAL_AND LOGICAL_OR", [flags, ~flags], BOOL)
    yield _case("LOGICAL_NOT", [flags], BOOL)
    yield _case("REDUCE_ALL REDUCE_ANY", [flags, Const([3])], BOOL)
    yield _case("COMPLEX_ABS IMAG REAL", [random_array(rng, shape, np.complex64)], F32)
    yield _case("BITCAST", [whole], np.uint32)
    yield _case("RANK", [x], I32)
    yield _case("SHAPE", [x], I32, out_type=I32)
    yield _case("BROADCAST_ARGS", [I32(shape), I32([n, 1])], I32)
    yield _case("BUCKETIZE", [x], I32, boundaries=np.linspace(-1, 1, 15))
    yield _case("DEQUANTIZE", [bytes_], F32)
    yield _case("NumericVerify", [bytes_, x], F32, tolerance=1e3, log_if_failed=True)
    yield _case("FAKE_QUANT", [x], F32, min=-1, max=1, num_bits=8)
    yield _case("RANGE", [I32(0), I32(n**3), I32(1)], I32)
    yield _case("ONE_HOT", [ids, Const(n), Const(1.0), Const(0.0)], F32, axis=-1)
    yield _case("CUMSUM", [x, Const(3)], F32)
    yield _case("REVERSE_SEQUENCE", [x[0], ids[:n]], F32, seq_dim=1, batch_dim=0)
    yield _case("SEGMENT_SUM", [matrix, np.arange(rows, dtype=I32) // 4], F32)
    yield _case(" ".join(f"UNSORTED_SEGMENT_{k}" for k in ("SUM", "PROD", "MIN", "MAX")), [matrix, ids, Const(n)], F32)
    entries = I32(np.stack(np.divmod(np.arange(rows), n), 1))
    yield _case("EMBEDDING_LOOKUP_SPARSE", [ids, entries, Const([n, n]), floats(rows), weights(n, n)], F32)
    rows_of = {"offset_dims": [1], "collapsed_slice_dims": [0], "start_index_map": [0], "index_vector_dim": 1}
    yield _case("STABLEHLO_GATHER", [matrix, ids[:, None]], Output(F32, shape=(rows, n)), slice_sizes=[1, n], **rows_of)
    yield _case("L2_POOL_2D", [x], F32, filter_height=3, filter_width=3)
    yield _case("LOCAL_RESPONSE_NORMALIZATION", [x], F32, radius=2, bias=1.0, alpha=1e-2, beta=0.75)
    volume, cube = floats(1, 4, half, half, half), weights(3, 3, 3, half, half)
    yield _case("CONV_3D", [volume, cube, weights(half)], F32)
    yield _case("CONV_3D_TRANSPOSE", [Const(volume.shape), cube, volume, weights(half)], F32)
    same, pool = Output(F32, shape=shape), struct.pack("<10i", 2, 2, 2, 2, 2, 0, 0, 0, 0, 0)
    small, pooled = floats(1, half, half, n), [Output(F32, shape=(1, half, half, n)) for _ in range(2)]
    inputs = [small, weights(n, 2, 2, n), weights(n)]
    yield _case("Convolution2DTransposeBias", inputs, same, custom_options=struct.pack("<3i", 1, 2, 2))
    yield _case("MaxPoolingWithArgmax2D", [x], pooled, custom_options=pool)
    yield _case("MaxUnpooling2D", [small, np.zeros_like(small)], same, custom_options=pool)
    # At rank 4 LiteRT rotates only the first few elements.
    yield _case(
        "aeq.hadamard_rotation", [x[0]], Output(F32, shape=shape[1:]), hadamard_size=n, random_binary_vector=[1] * n
    )
    yield _case("RANDOM_UNIFORM RANDOM_STANDARD_NORMAL", [Const(shape)], F32, **seeds)
    yield _case("MULTINOMIAL", [floats(n, n), Const(4 * n)], I32, **seeds)
    state, bits = Output(np.uint64, shape=[2]), Output(np.uint32, shape=shape)
    yield _case("STABLEHLO_RNG_BIT_GENERATOR", [np.uint64([1, 2])], [state, bits], algorithm="PHILOX")
    yield _case("RFFT2D", [x[0], Const([n, n])], np.complex64)
    yield _case("AudioSpectrogram", [floats(4 * rows, 1)], F32, window_size=8 * n, stride=n, magnitude_squared=True)
    bands = {"upper_frequency_limit": 4000, "lower_frequency_limit": 20, "filterbank_channel_count": 40}
    yield _case("Mfcc", [floats(1, 2 * n, 257, low=0), Const(16000)], F32, dct_coefficient_count=13, **bands)
    yield _case("LSH_PROJECTION", [weights(n, 8), I32(ids[:n]), floats(n)], I32, type="DENSE")
    text = Input(np.array([b" ".join(b"w%d" % i for i in ids)], object))
    yield _case("SKIP_GRAM", [text], "STRING", ngram_size=2, max_skip_size=1)

    corners, scores = floats(rows, 2, low=0), floats(rows, low=0)
    boxes, limits = np.hstack([corners, corners + F32(0.2)]), [Const(n), Const(0.5), Const(0.3)]
    yield _case("NON_MAX_SUPPRESSION_V4", [boxes, scores, *limits], [I32, I32])
    yield _case("NON_MAX_SUPPRESSION_V5", [boxes, scores, *limits, Const(0.5)], [I32, F32, I32])
    options = {"num_classes": n - 1, "max_detections": 10, "max_classes_per_detection": 1}
    options |= {"nms_iou_threshold": 0.5, "nms_score_threshold": 0.3} | {f"{axis}_scale": 8.0 for axis in "yxhw"}
    inputs = [floats(1, rows, 4), floats(1, rows, n), Const(boxes)]
    yield _case("TFLite_Detection_PostProcess", inputs, [F32] * 4, **options)

    def rnn():
        return [weights(units, units), weights(units, units), weights(units)]

    def lstm():
        return [*(weights(units, units) for _ in range(8)), *[None] * 3, *(weights(units) for _ in "1234"), None, None]

    def states(count):
        return [Variable((4, units)) for _ in range(count)]

    step, sequence, tanh = floats(4, units), floats(half, 4, units), {"fused_activation_function": "TANH"}
    along = {"time_major": True, **tanh}
    yield _case("RNN", [step, *rnn(), *states(1)], F32, **tanh)
    yield _case("UNIDIRECTIONAL_SEQUENCE_RNN", [sequence, *rnn(), *states(1)], F32, **along)
    inputs = [sequence, *rnn(), *states(1), *rnn(), *states(1), *[None] * 3]
    yield _case("BIDIRECTIONAL_SEQUENCE_RNN", inputs, [F32, F32], **along)
    yield _case("LSTM", [step, *lstm(), *states(2)], F32, **tanh)
    yield _case("UNIDIRECTIONAL_SEQUENCE_LSTM", [sequence, *lstm(), *states(2)], F32, **along)
    yield _case(
        "BIDIRECTIONAL_SEQUENCE_LSTM", [sequence, *lstm(), *lstm(), *states(4), *[None] * 9], [F32, F32], **along
    )
    inputs = [step, weights(units, units), weights(units, 8), weights(units), Variable((4, units * 8))]
    yield _case("SVDF", inputs, F32, rank=1)


def _with_graphs(rng, n):
    """Operators that call subgraphs, or that mean nothing alone."""
    x, matrix = Input(random_array(rng, (1, n, n, n))), Input(random_array(rng, (n * n, n)))

    def graph_of(name, inputs, /, **options):
        graph = Graph()
        return graph.returns(graph.op(name, inputs, Output(F32, shape=x.shape), **options))

    def branch(name):
        return graph_of(name, [like(x)])

    def combiner(name):
        graph = Graph(F32(0), F32(0))
        return graph.returns(graph.op(name, graph.inputs, F32))

    yield (
        "IF",
        graph_of("IF", [np.array([True]), x], then_subgraph_index=branch("NEG"), else_subgraph_index=branch("ABS")),
    )
    yield "STABLEHLO_CASE", graph_of("STABLEHLO_CASE", [I32([0]), x], branch_subgraph_indices=[branch("NEG")] * 2)
    options = {"name": "negate", "decomposition_subgraph_index": branch("NEG"), "composite_attributes": b""}
    yield "STABLEHLO_COMPOSITE", graph_of("STABLEHLO_COMPOSITE", [x], **options)
    condition, body, main = (Graph(I32(0), x) for _ in range(3))
    condition.returns(condition.op("LESS", [condition.inputs[0], Const(8)], BOOL))
    body.returns(body.op("ADD", [body.inputs[0], Const(1)], I32), body.op("NEG", [x], Output(F32, shape=x.shape)))
    options = {"cond_subgraph_index": condition, "body_subgraph_index": body}
    yield "WHILE", main.returns(*main.op("WHILE", main.inputs, [I32, Output(F32, shape=x.shape)], **options))
    ones = [1, 1, 1, 1]
    options = {"window_dimensions": [1, 3, 3, 1], "window_strides": [1, 2, 2, 1], "padding": [0] * 8}
    options |= {"base_dilations": ones, "window_dilations": ones, "body_subgraph_index": combiner("STABLEHLO_MAXIMUM")}
    yield "STABLEHLO_REDUCE_WINDOW", graph_of("STABLEHLO_REDUCE_WINDOW", [x, Const(0.0)], **options)
    options = {"update_window_dims": [1], "inserted_window_dims": [0], "scatter_dims_to_operand_dims": [0]}
    options |= {"index_vector_dim": 1, "update_computation_subgraph_index": combiner("STABLEHLO_ADD")}
    inputs = [matrix, random_array(rng, (n * n, 1), I32, 0, n * n - 1), matrix.example]
    yield "STABLEHLO_SCATTER", graph_of("STABLEHLO_SCATTER", inputs, **options)

    main, sparse = Graph(), Const(matrix.example * (matrix.example > 0.5), sparse=Sparse("ds"))
    dense = main.op("DENSIFY", [sparse], Output(F32, shape=matrix.shape))
    yield "DENSIFY", main.returns(main.op("ADD", [matrix, dense], F32))

    main = Graph()
    main.op("CALL_ONCE", [], [], init_subgraph_index=assign(Graph(), Const(x.example)))
    before = read(main)
    yield "CALL_ONCE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE", assign(main, x).returns(before)

    keys, start, main = np.arange(n * n, dtype=np.int64), Graph(), Graph()
    words, options = np.array([b"w%d" % key for key in keys], object), {"key_dtype": object, "value_dtype": np.int64}
    tables = [graph.op("HASHTABLE", [], Output("RESOURCE", shape=[1]), **options) for graph in (start, main)]
    start.op("HASHTABLE_IMPORT", [tables[0], Const(words), Const(keys)], [])
    main.op("CALL_ONCE", [], [], init_subgraph_index=start)
    found = main.op("HASHTABLE_FIND", [tables[1], rng.permutation(words), Const(np.int64([-1]))], np.int64)
    size = main.op("HASHTABLE_SIZE", [tables[1]], np.int64)
    yield "HASHTABLE HASHTABLE_IMPORT HASHTABLE_FIND HASHTABLE_SIZE", main.returns(found, size)
