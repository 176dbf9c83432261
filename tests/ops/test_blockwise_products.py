import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from support import Const, Input, Output, assert_matches_litert, one_operator, random_array, run_litejit
from support.layers import zeros

import litejit

WEIGHTS = {
    "INT2": (np.int8, -2, 1),
    "INT4": (np.int8, -8, 7),
    "UINT8": (np.uint8, 0, 255),
    "INT16": (np.int16, -999, 999),
}


def blockwise(rng, type, has_zero_points=False):
    zero_points = random_array(rng, (8, 3), np.int32, 0, 1) if has_zero_points else 0
    scales = rng.uniform(0.1, 1, (8, 3)) / WEIGHTS[type][2]
    return Const(random_array(rng, (8, 96), *WEIGHTS[type]), scales, zero_points, type=type, block_size=32)


def with_block_shape(model):
    """LiteRT takes more than int4 with a float32 input only if the blocks' shape is spelt out."""
    tables, builder = schema.ModelT.InitFromPackedBuf(bytes(model), 0), flatbuffers.Builder()
    for tensor in tables.subgraphs[0].tensors:
        if tensor.quantization and tensor.quantization.details:
            tensor.quantization.details.blockShape = [1, 32]
    builder.Finish(tables.Pack(builder), b"TFL3")
    result = type(model)(builder.Output())
    result.examples = model.examples
    return result


def test_int4_with_only_a_block_size(rng):
    inputs = [random_array(rng, (3, 96)), blockwise(rng, "INT4"), Const(random_array(rng, 8))]
    model = one_operator("FULLY_CONNECTED", inputs, np.float32)
    assert_matches_litert(model, resolver="BUILTIN_WITHOUT_DEFAULT_DELEGATES")


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("type", "has_zero_points"), [("INT2", False), ("INT4", True), ("UINT8", True), ("INT16", False)]
)
def test_dynamic_range(rng, type, has_zero_points, dtype):
    inputs = [
        random_array(rng, (3, 96), dtype),
        blockwise(rng, type, has_zero_points),
        Const(random_array(rng, 8, dtype)),
    ]
    model = one_operator(
        "FULLY_CONNECTED", inputs, dtype, asymmetric_quantize_inputs=True, fused_activation_function="RELU"
    )
    assert_matches_litert(with_block_shape(model), tolerance=max(1e-5, float(np.finfo(dtype).eps)))


@pytest.mark.parametrize("type", ["INT4", "UINT8"])
@pytest.mark.parametrize("name", ["FULLY_CONNECTED", "BATCH_MATMUL"])
def test_int8(rng, name, type):
    inputs = [Input(random_array(rng, (200, 96), np.int8), 0.01, 3), blockwise(rng, type, True)]
    options = {"adj_y": True} if name == "BATCH_MATMUL" else {"fused_activation_function": "RELU6"}
    inputs += [Const(random_array(rng, 8, np.int32), 0.001)] * (name == "FULLY_CONNECTED")
    assert_matches_litert(with_block_shape(one_operator(name, inputs, Output(np.int8, 0.06, -9), **options)))


def four_bit(rng, x, weights_type="INT2", **spec):
    weights = Const(random_array(rng, (5, x.shape[1]), np.int8, -2, 1), rng.uniform(0.1, 1, 5), type=weights_type)
    quant_spec = bytes(flexbuffers.Dumps({"spec": "int2_fp32_int4_e8m0_drq", "act_dilation": 0.0} | spec))
    return one_operator("FULLY_CONNECTED", [x, weights, Const(random_array(rng, 5))], np.float32, quant_spec=quant_spec)


@pytest.mark.parametrize("headroom", [0.0, 1.5])
@pytest.mark.parametrize("spec", ["int2_fp32_int4_e8m0_drq", "cint2_fp32_int4_e8m0_drq"])
def test_four_bit_inputs(rng, spec, headroom):
    x = random_array(rng, (20, 96)) * random_array(rng, (20, 3), low=0, high=9).repeat(32, axis=1)
    x[0], x[1, :32], x[2, :32] = 0, np.arange(32) / 2 - 8.5, np.linspace(-7, 7, 32)
    assert_matches_litert(four_bit(rng, x, spec=spec, act_dilation=headroom))


def test_four_bit_inputs_keep_nan(rng):
    x = zeros(2, 32)
    x[0, 3] = np.nan
    assert np.isnan(run_litejit(four_bit(rng, x))[0]).tolist() == [[True] * 5, [False] * 5]


@pytest.mark.parametrize(
    ("depth", "changes", "message"),
    [
        (32, {"spec": "other"}, "'other' is not known"),
        (32, {"act_dilation": -1.0}, "act_dilation"),
        (32, {"weights_type": "INT4"}, "not INT4"),
        (48, {}, "rows of 48"),
    ],
)
def test_quant_spec_errors(rng, depth, changes, message):
    with pytest.raises(RuntimeError, match=f"FULLY_CONNECTED.*{message}"):
        run_litejit(four_bit(rng, zeros(1, depth), **changes))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("type", ["COMPLEX64", "FLOAT32"])
def test_details_of_scales_in_a_wrong_type_warn_of_nothing(rng, type):
    model = one_operator("FULLY_CONNECTED", [random_array(rng, (3, 96)), blockwise(rng, "INT4"), None], np.float32)
    tables, builder = schema.ModelT.InitFromPackedBuf(bytes(model), 0), flatbuffers.Builder()
    tensors = tables.subgraphs[0].tensors
    [scales] = (tensors[x.quantization.details.scales] for x in tensors if x.quantization and x.quantization.details)
    scales.type = getattr(schema.TensorType, type)
    tables.buffers[scales.buffer].data = np.full(24, 1e30, type.lower()).view(np.uint8)
    builder.Finish(tables.Pack(builder), b"TFL3")
    details = litejit.Interpreter(model_content=bytes(builder.Output())).get_tensor_details()
    assert any(np.isinf(x["quantization_parameters"]["scales"]).sum() == 24 for x in details)
