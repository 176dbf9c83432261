import contextlib

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support import SHARED, Const, Graph, Input, Output, Sparse, Variable, build_model, needs_shared, one_operator
from support.builder import pack
from support.options import ENUM_VALUES, members, squash

from litejit.format import ABSENT, decode_constant, read_flexbuffer, read_model


@pytest.fixture(scope="module")
def content():
    """A model with one of everything. The main graph's tensors are numbered in the order they are written here."""
    main, init = Graph(signature="serve"), Graph()
    x = Input(np.zeros((1, 4), np.int8), 0.5, -3, name="x", shape_signature=[-1, 4])
    weights = Const(np.ones((2, 4), np.int8), [0.25, 2.0])
    y = main.op("FULLY_CONNECTED", [x, weights, None], Output(np.int8, 1.0), fused_activation_function="RELU6")
    strings = Const([b"ab", b"c"])
    sparse = Const(np.eye(4, dtype=np.float32), sparse=Sparse("ds", blocks={1: 2}))
    blockwise = Const(np.ones((1, 32), np.int8), [[0.5]], type="INT4", block_size=32)
    inputs = [strings, sparse, blockwise, Variable((2,))]
    main.op("Mine", inputs, np.float32, intermediates=[Output(np.int16, 0.125)], op_version=3, size=7, mode="fast")
    main.op("CALL_ONCE", [], [], init_subgraph_index=init)
    main.op("STABLEHLO_COMPOSITE", [], [], name="a.b", decomposition_subgraph_index=init, composite_attributes=b"\1\2")
    init.op("VAR_HANDLE", [], "RESOURCE", shared_name="v")
    return build_model(main.returns(y), metadata={"note": b"hello"})


def edited(content, path, value):
    """The file with one field changed. `path` is dotted, and starts at the model or at its main graph."""
    model = schema.ModelT.InitFromPackedBuf(content)
    *steps, field = path.split(".")
    owner = model if hasattr(model, path.split(".")[0]) else model.subgraphs[0]
    for step in steps:
        owner = owner[int(step)] if step.isdigit() else getattr(owner, step)
    assert hasattr(owner, field)
    setattr(owner, field, value)
    return pack(model)


def test_tensors(content):
    x, weights, _, strings, _, blockwise, variable, _, _, scales = read_model(content).subgraphs[0].tensors
    assert (x.name, x.type, x.shape, x.shape_signature, x.data) == ("x", "INT8", (1, 4), (-1, 4), None)
    assert (x.quantization.scales.tolist(), x.quantization.zero_points.tolist()) == ([0.5], [-3])
    assert (weights.shape_signature, weights.quantization.scales.tolist()) == ((2, 4), [0.25, 2.0])
    assert strings.quantization is None
    assert (variable.is_variable, x.is_variable) == (True, False)
    blocks = blockwise.quantization
    assert (blocks.block_size, blocks.scales_tensor, blocks.zero_points_tensor) == (32, 9, ABSENT)
    assert decode_constant(scales).tolist() == [[0.5]]


def test_operators(content):
    main, init = read_model(content).subgraphs
    dense, custom, call, composite = main.operators
    assert (dense.name, dense.is_custom, dense.inputs, dense.outputs) == ("FULLY_CONNECTED", False, (0, 1, -1), (2,))
    assert (dense.options["fused_activation_function"], dense.options["weights_format"]) == ("RELU6", "DEFAULT")
    assert dense.options["keep_num_dims"] is False
    assert (custom.name, custom.is_custom, custom.version, custom.intermediates) == ("Mine", True, 3, (8,))
    assert (custom.options, read_flexbuffer(custom.custom_options)) == ({}, {"size": 7, "mode": "fast"})
    assert (call.name, call.options) == ("CALL_ONCE", {"init_subgraph_index": 1})
    assert (composite.options["name"], composite.options["composite_attributes"]) == ("a.b", b"\1\2")
    assert init.operators[0].options == {"container": "", "shared_name": "v"}
    with pytest.raises(TypeError):
        call.options["init_subgraph_index"] = 0


@pytest.mark.parametrize(("table", "options"), [(True, {"new_shape": ()}), (None, {})])
def test_absent_vector_and_absent_table(table, options):
    model = read_model(one_operator("RESHAPE", [1.0], np.float32, options_table=table))
    assert model.subgraphs[0].operators[0].options == options


def test_signatures_and_metadata(content):
    model = read_model(content)
    signature = model.signatures["serve"]
    assert (signature.subgraph, signature.inputs, signature.outputs) == (0, {"x": 0}, {"output0": 2})
    assert model.metadata == {"note": b"hello"}


def test_data_after_the_flatbuffer(content):
    model = schema.ModelT.InitFromPackedBuf(content)
    model.buffers[model.subgraphs[0].tensors[1].buffer] = schema.BufferT(offset=4096, size=8)
    custom = model.subgraphs[0].operators[1]
    custom.customOptions, custom.largeCustomOptionsOffset, custom.largeCustomOptionsSize = None, 4104, 3
    extended = pack(model).ljust(4096, b"\0") + bytes(range(8)) + b"abc"
    graph = read_model(extended).subgraphs[0]
    assert decode_constant(graph.tensors[1]).tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert graph.tensors[1].data.obj is extended
    assert graph.operators[1].custom_options == b"abc"
    for size in (4100, 4106):
        with pytest.raises(ValueError, match="cut short"):
            read_model(extended[:size])


def test_vector_is_quantised_along_its_only_axis():
    model = read_model(build_model(Graph().returns(Const([1, 2], [0.5, 0.25], axis=3))))
    assert model.subgraphs[0].tensors[0].quantization.axis == 0


@pytest.mark.parametrize(
    ("data", "message"), [(b"", "empty"), (b"\x1c\0\0", "cut short"), (b"\x89PNG\r\n\x1a\n" * 4, "another format")]
)
def test_other_files_are_refused(data, message):
    with pytest.raises(ValueError, match=message):
        read_model(data)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("version", 2, "schema version is 2"),
        ("subgraphs", [], "no subgraphs"),
        ("operatorCodes.0.builtinCode", 999, "unknown builtin code 999"),
        ("operatorCodes.1.customCode", None, "has no name"),
        ("metadata.0.buffer", 99, "buffer index 99"),
        ("signatureDefs.0.subgraphIndex", 2, "subgraph index 2"),
        ("signatureDefs.0.inputs.0.tensorIndex", 10, "tensor index 10"),
        ("inputs", [10], "tensor index 10"),
        ("outputs", [-1], "tensor index -1"),
        ("operators.0.opcodeIndex", 5, "subgraph 0: operator 0: operator code index 5"),
        ("operators.0.inputs", [-2], "tensor index -2"),
        ("operators.0.outputs", [-1], "tensor index -1"),
        ("operators.1.intermediates", [10], "tensor index 10"),
        ("operators.0.builtinOptionsType", 200, "200 is not a known BuiltinOptions"),
        ("operators.0.builtinOptions.fusedActivationFunction", -1, "-1 is not a known ActivationFunctionType"),
        ("operators.2.builtinOptions.initSubgraphIndex", 2, "subgraph index 2"),
        ("tensors.0.type", 99, "99 is not a known TensorType"),
        ("tensors.0.shape", [-1, 4], "negative dimension"),
        ("tensors.0.shapeSignature", [-1], "shape signature"),
        ("tensors.0.externalBuffer", 1, "separate file"),
        ("tensors.1.buffer", 99, "tensor 1: buffer index 99"),
        ("tensors.1.shape", [2, 5], "8 bytes of data.* needs 10"),
        ("tensors.1.isVariable", True, "both a variable and a constant"),
        ("tensors.1.quantization.zeroPoint", [0], "2 scales and 1 zero points"),
        ("tensors.1.quantization.quantizedDimension", 1, "2 scales for dimension 1"),
        ("tensors.1.quantization.quantizedDimension", 2, "quantised dimension 2"),
        ("tensors.3.shape", [3], "3 strings"),
        ("buffers.2.data", np.int32([2, 16, 18, 99]).view(np.uint8), "string lies outside"),
        ("tensors.4.sparsity.traversalOrder", [0, 0, 2], "traversal order"),
        ("tensors.4.sparsity.blockMap", [2], "block map"),
        ("tensors.4.sparsity.dimMetadata.0.denseSize", 5, "size 5, not 4"),
        ("tensors.4.sparsity.dimMetadata.2.denseSize", 0, "do not divide"),
        ("tensors.4.sparsity.dimMetadata.1.arraySegments.values", [0, 2, 1, 3, 4], "segments"),
        ("tensors.4.sparsity.dimMetadata.1.arrayIndices.values", [0, 0, 1, 2], "sparse index"),
        ("tensors.4.sparsity.dimMetadata.1.arrayIndices", None, "lacks"),
        ("tensors.5.quantization.details.scales", 10, "scale tensor index 10"),
        ("tensors.5.quantization.details.blockSize", 0, "no block size"),
        ("tensors.5.quantization.details.blockShape", [2, 16], "not supported"),
        ("tensors.5.quantization.detailsType", 3, "multi-axis"),
    ],
)
def test_faults_are_named(content, path, value, message):
    with pytest.raises(ValueError, match=message):
        read_model(edited(content, path, value))


def test_every_truncation_is_refused(content):
    # Up to three zero bytes at the end are padding.
    for size in range(1, len(content) - 3):
        with pytest.raises(ValueError, match="cut short"):
            read_model(content[:size])


def test_flipped_bytes_are_refused_or_give_a_usable_model(content, rng):
    refused = 0
    for _ in range(2000):
        damaged = bytearray(content)
        for position in rng.integers(len(content), size=rng.integers(1, 4)):
            damaged[position] ^= rng.integers(1, 256) if rng.random() < 0.5 else 1 << rng.integers(8)
        try:
            model = read_model(bytes(damaged))
        except ValueError:
            refused += 1
            continue
        for graph in model.subgraphs:
            for tensor in graph.tensors:
                if tensor.data is not None:
                    assert decode_constant(tensor).shape == tensor.shape
            for operator in graph.operators:
                assert all(ABSENT <= index < len(graph.tensors) for index in operator.inputs + operator.outputs)
                with contextlib.suppress(ValueError):
                    read_flexbuffer(operator.custom_options)
    assert 0 < refused < 2000


def as_tuple(vector):
    return () if vector is None else tuple(np.asarray(vector).tolist())


def assert_same_options(options, table):
    expected = {squash(name): value for name, value in (vars(table) if table else {}).items()}
    assert set(map(squash, options)) == expected.keys()
    for name, value in options.items():
        stored = expected[squash(name)]
        if isinstance(value, tuple | bytes):
            assert tuple(value) == as_tuple(stored)
        elif not isinstance(value, str):
            assert value == stored
        elif not isinstance(stored, int):
            assert value.encode() == (stored or b"")
        else:
            assert stored == ENUM_VALUES[value]


@needs_shared
@pytest.mark.parametrize("folder", ["models", "conformance", "format", "reports", "beyond"])
def test_real_files_read_as_with_litert_schema(folder):
    paths = sorted((SHARED / folder).rglob("*.tflite"))
    assert paths
    codes, types = members(schema.BuiltinOperator), members(schema.TensorType)
    for path in paths:
        model = read_model(path.read_bytes())
        expected = schema.ModelT.InitFromPackedBuf(model.content)
        for graph, other in zip(model.subgraphs, expected.subgraphs, strict=True):
            assert (graph.inputs, graph.outputs) == (as_tuple(other.inputs), as_tuple(other.outputs))
            for tensor, table in zip(graph.tensors, other.tensors or [], strict=True):
                assert (tensor.shape, types[tensor.type]) == (as_tuple(table.shape), table.type)
                if tensor.data is not None:
                    assert decode_constant(tensor).shape == tensor.shape
            for operator, table in zip(graph.operators, other.operators or [], strict=True):
                code = expected.operatorCodes[table.opcodeIndex]
                name = "CUSTOM" if operator.is_custom else operator.name
                assert codes[name] == max(code.builtinCode, code.deprecatedBuiltinCode)
                assert (operator.inputs, operator.outputs) == (as_tuple(table.inputs), as_tuple(table.outputs))
                assert_same_options(operator.options, table.builtinOptions or table.builtinOptions2)
