"""Which operators exist, and how a node is bound to its function."""

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from support import Const, Graph, assert_matches_litert, build_model, one_operator, run_litejit
from support.builder import pack
from support.options import members

import litejit
from litejit.ops.core import REGISTRY
from litejit.ops.flex.builtins import BUILTIN_OF

X = np.float32([[1, 2]])


def litert_registers(name, resolver):
    """LiteRT resolves operators before it looks at a subgraph, so the model has only the operator's code."""
    model = schema.ModelT.InitFromPackedBuf(one_operator(name, [X], np.float32))
    model.subgraphs[0].operators = []
    try:
        litert.Interpreter(model_content=pack(model), experimental_op_resolver_type=resolver)
    except ValueError:
        return False
    return True


def test_every_builtin_that_litert_registers_exists():
    resolvers = litert.OpResolverType.BUILTIN, litert.OpResolverType.BUILTIN_REF
    names = members(schema.BuiltinOperator).keys() - {"CUSTOM"}
    registered = {name for name in names if any(litert_registers(name, resolver) for resolver in resolvers)}
    assert len(registered) == 172
    assert registered - REGISTRY.keys() == set()


def test_every_builtin_that_flex_operators_name_exists():
    assert set(BUILTIN_OF.values()) - REGISTRY.keys() == set()


def test_an_optional_input_may_be_absent():
    assert_matches_litert(one_operator("FULLY_CONNECTED", [X, Const(X), None], np.float32))


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "message"),
    [
        ("ADD", [X, None], np.float32, r"ADD \(node 0\): the required input 1 \(b\) is absent"),
        ("ADD", [X], np.float32, "required input 1"),
        ("CONCATENATION", [X, None], np.float32, "required input 1"),
        ("NEG", [X, X], np.float32, "at most 1 inputs"),
        ("RESHAPE", [X, Const([2])], [np.float32] * 2, "output"),
        ("RESHAPE", [X, Const([2])], np.int32, "int32"),
    ],
)
def test_a_node_that_does_not_fit_its_operator(name, inputs, outputs, message):
    with pytest.raises(RuntimeError, match=message):
        run_litejit(one_operator(name, inputs, outputs))


def test_a_missing_option_is_named():
    with pytest.raises(RuntimeError, match="option decomposition_subgraph_index is missing"):
        run_litejit(one_operator("STABLEHLO_COMPOSITE", [X], np.float32, options_table=None))


def applying(*names, signature=None):
    graph = Graph(X, signature=signature)
    return graph.returns(*(graph.op(name, graph.inputs, np.float32) for name in names))


def test_all_unknown_operators_are_named_at_once():
    calls = {"decomposition_subgraph_index": applying("Sinh", "FlexSvd")}
    model = one_operator("STABLEHLO_COMPOSITE", [X], np.float32, **calls)
    with pytest.raises(RuntimeError, match=r"does not know: 'FlexSvd', 'Sinh'$"):
        litejit.Interpreter(model_content=model).allocate_tensors()


def test_an_unknown_operator_spares_other_signatures():
    model = build_model(applying("NEG", signature="infer"), applying("FlexSave", signature="save"))
    assert_matches_litert(model, signature="infer")
    with pytest.raises(RuntimeError, match="FlexSave"):
        run_litejit(model, signature="save")


def test_an_edge_tpu_model_asks_for_its_cpu_version():
    with pytest.raises(RuntimeError, match=r"Edge TPU.*CPU version"):
        run_litejit(build_model(applying("edgetpu-custom-op")))
