"""Writes models with LiteRT's own schema classes, so that they owe nothing to litejit's reader."""

from types import SimpleNamespace

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from support.encoding import compress, encode_values
from support.options import set_options, table_of
from support.tensors import Const, Input, Output, Tensor, Variable

_LOWEST_VERSIONS = {"BROADCAST_TO": 2}


def _as_input(value):
    return value if value is None or isinstance(value, Tensor) else Input(value)


def _as_output(value):
    return value if isinstance(value, Tensor) else Output(value)


def _listed(value):
    return list(value) if isinstance(value, list | tuple) else [value]


class Graph:
    """A subgraph. Its inputs are those given here, then each other `Input` in the order of first use.

    With a `signature` key, the signature's names are the tensors' names: by default input0, output0 and so on.
    """

    def __init__(self, *inputs, signature=None):
        self.inputs, self.outputs, self.operators = list(map(_as_input, inputs)), [], []
        self.signature = signature

    def op(self, name, inputs, outputs, /, *, intermediates=(), op_version=None, options_table=True, **options):
        """Adds an operator and returns its output, or a list if `outputs` is one.

        Options have their names in the schema. Enums are strings, a type may be a dtype, and a subgraph a `Graph`.
        `options_table` names another table than the operator's own, or leaves it out if None. A `name` that is not a
        builtin's is a custom operator: its options become a FlexBuffer, unless `custom_options` gives the bytes.
        """
        operator = SimpleNamespace(
            name=name,
            version=op_version or _LOWEST_VERSIONS.get(name, 1),
            inputs=list(map(_as_input, inputs)),
            outputs=list(map(_as_output, _listed(outputs))),
            intermediates=list(map(_as_output, intermediates)),
            table=table_of(name) if options_table is True else options_table,
            options=options,
        )
        self.operators.append(operator)
        self._adopt_inputs(operator.inputs)
        return operator.outputs if isinstance(outputs, list | tuple) else operator.outputs[0]

    def returns(self, *outputs):
        """Sets the outputs, and returns the graph."""
        self.outputs = list(outputs)
        self._adopt_inputs(outputs)
        return self

    def _adopt_inputs(self, tensors):
        self.inputs += [
            tensor for tensor in dict.fromkeys(tensors) if isinstance(tensor, Input) and tensor not in self.inputs
        ]


class BuiltModel(bytes):
    """A file with example inputs: `examples[None]` lists the first graph's, `examples[key]` names a signature's."""

    examples: dict


class _AlignedBuffer(schema.BufferT):
    """The schema asks for 16-byte alignment, which its Python classes ignore."""

    def Pack(self, builder):
        builder.Prep(16, len(self.data))
        return super().Pack(builder)


def _position(items, item):
    """The index of `item`, which is appended if it is new."""
    if item not in items:
        items.append(item)
    return items.index(item)


def _named(tensors, prefix):
    return {tensor.name or f"{prefix}{index}": tensor for index, tensor in enumerate(tensors)}


def _quantization(tensor, tensors):
    if tensor.scale is None:
        return None
    table = schema.QuantizationParametersT(quantizedDimension=tensor.axis)
    if tensor.block_size:
        scales = _position(tensors, Const(np.float16(tensor.scale)))
        zero_points = _position(tensors, Const(tensor.zero_point)) if np.ndim(tensor.zero_point) else -1
        table.detailsType = schema.QuantizationDetails.BlockwiseQuantization
        table.details = schema.BlockwiseQuantizationT(scales, zero_points, tensor.block_size)
    else:
        table.scale = np.float32(tensor.scale).ravel()
        table.zeroPoint = np.full(table.scale.shape, tensor.zero_point, np.int64)
    return table


class _Writer:
    def __init__(self, graphs):
        self.graphs, self.codes = list(graphs), []
        self.model = schema.ModelT(version=3, subgraphs=[], buffers=[schema.BufferT()], signatureDefs=[], metadata=[])
        for graph in self.graphs:  # The list grows as options name more graphs.
            self.model.subgraphs.append(self.subgraph(graph))
        self.model.operatorCodes = [self.operator_code(name, version) for name, version in self.codes]

    def buffer(self, data):
        self.model.buffers.append(_AlignedBuffer(np.frombuffer(data, np.uint8)))
        return len(self.model.buffers) - 1

    def subgraph(self, graph):
        tensors = []

        def indices(some):
            return [-1 if tensor is None else _position(tensors, tensor) for tensor in some]

        table = schema.SubGraphT(inputs=indices(graph.inputs))
        table.operators = [self.operator(operator, indices) for operator in graph.operators]
        table.outputs = indices(graph.outputs)
        inputs, outputs = _named(graph.inputs, "input"), _named(graph.outputs, "output")
        names = {tensor: name for name, tensor in [*outputs.items(), *inputs.items()]}
        # The list grows as blockwise constants add their scales.
        table.tensors = [self.tensor(tensor, names.get(tensor), tensors) for tensor in tensors]
        if graph.signature:
            maps = [
                [schema.TensorMapT(name, tensors.index(tensor)) for name, tensor in side.items()]
                for side in (inputs, outputs)
            ]
            self.model.signatureDefs.append(schema.SignatureDefT(*maps, graph.signature, self.graphs.index(graph)))
        return table

    def tensor(self, tensor, name, tensors):
        table = schema.TensorT(
            shape=list(tensor.shape),
            type=getattr(schema.TensorType, tensor.type),
            name=name or tensor.name or f"tensor{tensors.index(tensor)}",
            quantization=_quantization(tensor, tensors),
            isVariable=isinstance(tensor, Variable),
            shapeSignature=tensor.shape_signature,
        )
        if (values := tensor.values) is not None:
            if tensor.sparse:
                values, table.sparsity = compress(values, tensor.sparse)
            table.buffer = self.buffer(encode_values(values, tensor.type))
        return table

    def with_graph_indices(self, value):
        if isinstance(value, list | tuple):
            return [self.with_graph_indices(item) for item in value]
        return _position(self.graphs, value) if isinstance(value, Graph) else value

    def operator(self, operator, indices):
        table = schema.OperatorT(
            opcodeIndex=_position(self.codes, (operator.name, operator.version)),
            inputs=indices(operator.inputs),
            outputs=indices(operator.outputs),
            intermediates=indices(operator.intermediates),
        )
        options = {name: self.with_graph_indices(value) for name, value in operator.options.items()}
        if not hasattr(schema.BuiltinOperator, operator.name):
            if options:
                raw = options["custom_options"] if "custom_options" in options else flexbuffers.Dumps(options)
                table.customOptions = list(raw)
        elif operator.table:
            set_options(table, operator.table, options)
        elif options:
            raise TypeError(f"{operator.name} has no options table for {', '.join(options)}")
        return table

    @staticmethod
    def operator_code(name, version):
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        return schema.OperatorCodeT(
            min(code, 127), name if code == schema.BuiltinOperator.CUSTOM else None, version, code
        )


def pack(model):
    """The file of a ModelT."""
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def build_model(*graphs, metadata=None):
    """A model of these graphs, followed by those that their options name. `metadata` maps names to bytes."""
    writer = _Writer(graphs)
    writer.model.metadata = [schema.MetadataT(name, writer.buffer(data)) for name, data in (metadata or {}).items()]
    model = BuiltModel(pack(writer.model))
    model.examples = {
        graph.signature: {name: tensor.example for name, tensor in _named(graph.inputs, "input").items()}
        for graph in writer.graphs
        if graph.signature
    }
    model.examples[None] = [tensor.example for tensor in graphs[0].inputs]
    return model


def one_operator(name, inputs, outputs, /, **options):
    """A model of one operator. The arguments are those of `Graph.op`."""
    graph = Graph()
    return build_model(graph.returns(*_listed(graph.op(name, inputs, outputs, **options))))
