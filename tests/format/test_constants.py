import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from support import Const, Graph, Input, Sparse, assert_same, build_model, one_operator, random_array, run_litert
from support.options import members

from litejit.format import decode_constant, dtype_of, read_flexbuffer, read_model

PACKED = {"INT4": (np.int8, -8, 7), "UINT4": (np.uint8, 0, 15), "INT2": (np.int8, -2, 1)}


def read_back(tensor):
    return read_model(build_model(Graph().returns(tensor))).subgraphs[0].tensors[0]


@pytest.mark.parametrize("shape", [(), (3, 5), (2, 0)])
@pytest.mark.parametrize("name", sorted(members(schema.TensorType).keys() - {"RESOURCE", "VARIANT"}))
def test_every_type(rng, name, shape):
    dtype, *bounds = PACKED.get(name) or [
        object if name == "STRING" else getattr(ml_dtypes, name.lower(), name.lower())
    ]
    values = random_array(rng, shape, dtype, *bounds)
    info = read_back(Const(values, type=name))
    array = decode_constant(info)
    assert_same(array, values, tolerance=0)
    assert info.type == name
    assert info.dtype == dtype_of(name) == values.dtype
    assert not array.flags.writeable


@pytest.mark.parametrize("name", PACKED)
def test_packed_values_are_in_the_order_litert_reads(rng, name):
    model = one_operator("DEQUANTIZE", [Const(random_array(rng, (3, 7), *PACKED[name]), 1.0, type=name)], np.float32)
    assert_same(decode_constant(read_model(model).subgraphs[0].tensors[0]).astype(np.float32), run_litert(model)[0])


def test_numbers_are_not_copied():
    model = read_model(build_model(Graph().returns(Const([1.0, 2.0]))))
    assert np.shares_memory(decode_constant(model.subgraphs[0].tensors[0]), np.frombuffer(model.content, np.uint8))


def test_tensors_without_data():
    assert read_back(Const(np.zeros((0, 3), np.float32))).data is None
    with pytest.raises(ValueError, match="not a constant"):
        decode_constant(read_back(Input([1.0])))


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
@pytest.mark.parametrize(
    "sparse",
    [
        Sparse("ddd"),
        Sparse("dds"),
        Sparse("sss"),
        Sparse("sds", order=(2, 0, 1)),
        Sparse("dds", blocks={2: 4}),
        Sparse("dss", blocks={0: 2, 2: 2}, order=(1, 0, 2)),
    ],
)
def test_sparse_tensors_are_densified(rng, sparse, dtype):
    values = random_array(rng, (4, 3, 8), dtype) * (rng.random((4, 3, 8)) < 0.15)
    model = one_operator("DENSIFY", [Const(values, sparse=sparse)], dtype)
    assert_same(run_litert(model)[0], values, tolerance=0)
    assert_same(decode_constant(read_model(model).subgraphs[0].tensors[0]), values, tolerance=0)


def test_sparse_tensor_of_zeros_is_a_constant():
    zeros = np.zeros((2, 3), np.float32)
    assert_same(decode_constant(read_back(Const(zeros, sparse=Sparse("ds")))), zeros)


def test_flexbuffer():
    options = {"count": 3, "rate": 0.5, "on": True, "name": "x", "sizes": [1, 2], "inner": {"blob": b"\0\1"}}
    assert read_flexbuffer(bytes(flexbuffers.Dumps(options))) == options
    assert read_flexbuffer(b"") == {}


@pytest.mark.parametrize("data", [b"\1", b"plain text", bytes(flexbuffers.Dumps([1, 2]))])
def test_bad_flexbuffer(data):
    with pytest.raises(ValueError, match="FlexBuffer"):
        read_flexbuffer(data)


def test_rarely_needed_libraries_are_not_imported():
    code = "import sys, litejit.format as f; f.dtype_of('INT4'); print({'ml_dtypes', 'flatbuffers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
