"""Lets a model that was saved for a batch of 1 take a larger one, where each row is provably computed on its own.

A batched tensor holds, one after another along its first axis, what each row would give alone. An operator
may read one only if a rule here shows that its outputs are batched in the same way.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from litejit import trace
from litejit.format import Subgraph
from litejit.graph.layout import Shape
from litejit.graph.nodes import Type, Value, require
from litejit.ops.core.context import Context, Tensor
from litejit.ops.core.registry import Definition

_ELEMENTWISE = """
    ABS ADD ADD_N ATAN2 CAST CEIL COS DEQUANTIZE DIV ELU EQUAL EXP FAKE_QUANT FLOOR FLOOR_DIV FLOOR_MOD GELU GREATER
    GREATER_EQUAL HARD_SWISH LEAKY_RELU LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC MAXIMUM MINIMUM
    MUL NEG NOT_EQUAL POW PRELU QUANTIZE RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SELECT_V2 SIGN SIN SQRT SQUARE
    SQUARED_DIFFERENCE SUB TANH
"""
_LAYERS = """
    AVERAGE_POOL_2D CONV_2D CONV_3D DEPTH_TO_SPACE DEPTHWISE_CONV_2D L2_NORMALIZATION L2_POOL_2D
    LOCAL_RESPONSE_NORMALIZATION LOG_SOFTMAX MAX_POOL_2D RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR SOFTMAX SPACE_TO_DEPTH
    TOPK_V2
"""
_ALONG_AXES = "ARG_MAX ARG_MIN CUMSUM MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD REVERSE_V2 SUM"
_RESHAPES = "EXPAND_DIMS RESHAPE SQUEEZE"
_ROW_BY_ROW = "TFLite_Detection_PostProcess TRANSPOSE_CONV"
"""Their kernels take a batch of 1, or a shape that says so, and are built once for each row."""
MAX_ROWS_BUILT = 256


@dataclass
class Batch:
    size: int
    tensors: set[int]

    @staticmethod
    def of(subgraph: Subgraph, inputs: Mapping[int, Type]) -> "Batch | None":
        """The batch, if inputs that were declared with a first dimension of 1 now have one larger size."""
        sizes = {i: x.shape[0] for i, x in inputs.items() if x.shape and subgraph.tensors[i].shape[:1] == (1,)}
        grown = {index: size for index, size in sizes.items() if size > 1}
        return Batch(max(grown.values()), set(grown)) if len(set(grown.values())) == 1 else None

    def is_folded(self, subgraph: Subgraph, shapes: Mapping[int, Shape]) -> bool:
        """Whether, as with [1, -1], a RESHAPE would merge the rows in a model that was saved for one row only."""
        declared = (subgraph.tensors[index].shape_signature for index in self.tensors)
        is_fixed = all(len(shape) > 1 and shape[0] == 1 for shape in declared)
        reshapes = (node for node in subgraph.operators if node.name == "RESHAPE" and node.inputs and node.outputs)
        firsts = ((shapes.get(node.inputs[0], ())[:1], shapes.get(node.outputs[0], ())[:1]) for node in reshapes)
        return is_fixed and ((self.size,), (1,)) in firsts

    def apply(self, definition: Definition, op: Context, inputs: Sequence[Tensor | None]) -> Sequence[Value]:
        name = op.operator.name
        if not any(map(self._holds, inputs)):
            return definition(op, inputs)
        if name in ("SHAPE", "RANK"):
            return definition(op, self._row(inputs, 0))
        self.tensors.update(output.index for output in op.outputs)
        if name in _ROW_BY_ROW.split():
            require(self.size <= MAX_ROWS_BUILT, f"it takes a batch of at most {MAX_ROWS_BUILT}")
            rows = [definition(op, self._row(inputs, row)) for row in range(self.size)]
            return [trace.concatenate(parts, 0) for parts in zip(*rows, strict=True)]
        if name in _RESHAPES.split() and (x := inputs[0]) and not any(map(self._holds, inputs[1:])):
            [row] = definition(op, self._row(inputs, 0))
            return [trace.reshape(x, self._stacked(row.shape))]
        require(self._keeps_rows_apart(op, inputs), "it may mix the rows of the batch")
        return definition(op, inputs)

    def _holds(self, x: Tensor | None) -> bool:
        return x is not None and x.index in self.tensors

    def _stacked(self, shape: Shape) -> Shape:
        require(shape, "its result has no axis for the batch")
        return (shape[0] * self.size, *shape[1:])

    def _row(self, inputs: Sequence[Tensor | None], row: int) -> list[Tensor | None]:
        def part(x: Tensor) -> Tensor:
            length = x.shape[0] // self.size
            return Tensor(x.index, x.info, trace.sliced(x, [slice(row * length, (row + 1) * length)]))

        return [part(x) if x and self._holds(x) else x for x in inputs]

    def _keeps_rows_apart(self, op: Context, inputs: Sequence[Tensor | None]) -> bool:
        name, options, given = op.operator.name, op.operator.options, [x for x in inputs if x]
        batched, shared = [x for x in given if self._holds(x)], [x for x in given if not self._holds(x)]
        x, rank = batched[0], max(x.rank for x in given)
        if name in _ELEMENTWISE.split():
            is_aligned = all(y.rank == rank and y.shape[0] == x.shape[0] for y in batched)
            return is_aligned and all(y.rank < rank or y.shape[0] == 1 for y in shared)
        if name in ("CONCATENATION", "PACK", "UNPACK"):
            return not shared and options["axis"] not in (0, -rank - (name == "PACK"))
        if len(batched) > 1 or x is not given[name == "SPLIT"] or x.rank < 2:
            return False
        if name in _LAYERS.split():
            return True
        if not shared:
            return False
        argument = shared[0]
        if name == "FULLY_CONNECTED":
            return argument.rank == 2 and argument.size > 0 and x.size // self.size % argument.shape[1] == 0
        if argument.constant is None:
            return False
        if name in _ALONG_AXES.split() or name == "SPLIT":
            return not {0, -x.rank}.intersection(argument.constant.ravel().tolist())
        return name in ("PAD", "PADV2", "MIRROR_PAD", "TRANSPOSE") and not argument.constant[0].any()
