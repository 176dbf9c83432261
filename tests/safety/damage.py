"""Damages a model: its bytes, or its structure in ways that keep it readable and so reach the operators."""

import copy
import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from support.builder import pack
from support.options import members

from litejit.format.dtypes import stored_size

TYPES = {code: name for name, code in members(schema.TensorType).items()}
EXTREMES = [-(2**31), -65536, -129, 127, 128, 255, 256, 1000, 32768, 65537, 10**6, 2**30, 2**31 - 1]
REALS = [0.0, -0.0, -1.0, 1.0, 1e-45, 1e-30, 1e-9, 1e9, 1e30, 3e38, math.inf, -math.inf, math.nan]
MAX_DATA = 1 << 20


def _integer(random, old):
    near = [old - 1, old + 1, 2 * old, -old, -1, 0, 1, random.randrange(9), random.randrange(70)]
    return random.choice(EXTREMES if random.random() < 0.25 else near)


def _changed(random, old):
    if isinstance(old, bool | np.bool_):
        return not old
    if isinstance(old, int | np.integer):
        return _integer(random, int(old))
    if isinstance(old, float | np.floating):
        return random.choice(REALS)
    if isinstance(old, bytes):
        return random.choice([b"", b'%s {} "\n\x00\xff', old[:-1]])
    items = list(old) if old is not None else []
    position = random.randrange(len(items) or 1)
    if not items or random.random() < 0.15:
        items.insert(position, random.choice(items or [0, 1]))
    elif random.random() < 0.15:
        del items[position]
    else:
        items[position] = _changed(random, items[position])
    return items


def _change_field(random, table):
    """Changes any number, vector or string in the table or below it."""
    name, old = random.choice([field for field in vars(table).items() if field[1] is not None])
    inner = random.choice(old) if isinstance(old, list) and old else old
    if hasattr(inner, "Pack"):
        _change_field(random, inner)
    else:
        setattr(table, name, _changed(random, old))


def _refit(model, tensor):
    """Repeats or cuts a constant's bytes, so that they fit its shape and type."""
    data = model.buffers[tensor.buffer].data
    if data is not None and not tensor.sparsity and TYPES[tensor.type] != "STRING":
        size = stored_size(TYPES[tensor.type], math.prod(map(int, tensor.shape)))
        if 0 <= size <= MAX_DATA:
            model.buffers[tensor.buffer].data = np.resize(data, size)


def _all_tensors(model):
    return [tensor for graph in model.subgraphs for tensor in graph.tensors]


def any_field(random, model, graph):
    _change_field(random, random.choice([model, graph, random.choice(graph.tensors), random.choice(graph.operators)]))


def option(random, model, graph):
    node = random.choice(graph.operators)
    if node.customOptions is not None:
        node.customOptions = list(damage_bytes(random, bytes(node.customOptions)))
    else:
        _change_field(random, node.builtinOptions or node.builtinOptions2)


def one_shape(random, model, graph):
    tensor = random.choice(graph.tensors)
    tensor.shape, tensor.shapeSignature = _changed(random, tensor.shape), None
    _refit(model, tensor)


def every_extent(random, model, graph):
    """Changes an extent wherever it occurs, which often leaves a valid model of an unusual size."""
    old = int(random.choice(random.choice(graph.tensors).shape))
    new = abs(_integer(random, old))
    for tensor in _all_tensors(model):
        tensor.shape, tensor.shapeSignature = [new if n == old else n for n in tensor.shape], None
        _refit(model, tensor)
        if (table := tensor.quantization) and table.scale is not None and len(table.scale) == old > 1 and new < 2000:
            table.scale, table.zeroPoint = np.resize(table.scale, new), np.resize(table.zeroPoint, new)


def types(random, model, graph):
    chosen, new = random.choice(graph.tensors), random.choice(list(TYPES))
    for tensor in random.choice([[chosen], [other for other in _all_tensors(model) if other.type == chosen.type]]):
        tensor.type = new
        _refit(model, tensor)


def quantization(random, model, graph):
    tensor = random.choice(graph.tensors)
    if tensor.quantization and random.random() < 0.9:
        _change_field(random, tensor.quantization)
    else:
        tensor.quantization = random.choice(graph.tensors).quantization


def constant(random, model, graph):
    tensor = random.choice([tensor for tensor in graph.tensors if tensor.buffer])
    values = model.buffers[tensor.buffer].data.copy().view(TYPES[tensor.type].lower())
    position = random.randrange(len(values))
    values[position] = _changed(random, values[position])
    model.buffers[tensor.buffer].data = values.view(np.uint8)


def role(random, model, graph):
    """Makes an input of a constant, or a constant of an input."""
    index = random.randrange(len(graph.tensors))
    tensor = graph.tensors[index]
    if tensor.buffer:
        tensor.buffer, graph.inputs = 0, [*graph.inputs, index]
    else:
        model.buffers.append(schema.BufferT(np.uint8([random.randrange(3), 0, 0, 0])))
        tensor.buffer, graph.inputs = len(model.buffers) - 1, [other for other in graph.inputs if other != index]
        _refit(model, tensor)


def wiring(random, model, graph):
    table, side = random.choice([graph, *graph.operators, *graph.operators]), random.choice(["inputs", "outputs"])
    indices = list(getattr(table, side))
    position, index = random.randrange(len(indices) + 1), random.randrange(-1, len(graph.tensors))
    indices[position : position + 1] = [index] * random.choice([0, 1, 1, 1, 2])
    setattr(table, side, indices)


def other_operator(random, model, graph):
    code = random.choice(model.operatorCodes)
    code.builtinCode = random.choice(list(members(schema.BuiltinOperator).values()))
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)


def chain(random, model, graph):
    """Applies an operator again to its own result, for the passes to fuse."""
    node = copy.copy(random.choice(graph.operators))
    inputs, first = list(node.inputs), len(graph.tensors)
    inputs[random.choice([0, 0, -1])] = node.outputs[0]
    graph.tensors += [copy.deepcopy(graph.tensors[index]) for index in node.outputs]
    node.inputs, node.outputs = inputs, list(range(first, len(graph.tensors)))
    graph.operators, graph.outputs = [*graph.operators, node], node.outputs


CHANGES = [any_field, option, one_shape, every_extent, types, quantization, constant, role, wiring] * 2
CHANGES += [option, other_operator, chain]


def damage_bytes(random, content):
    data = bytearray(content)
    for _ in range(random.choice([1, 1, 2, 4])):
        position = random.randrange(len(data))
        if random.random() < 0.6:
            data[position] = random.choice([random.randrange(256), data[position] ^ 1 << random.randrange(8)])
        else:
            position -= position % 4
            data[position : position + 4] = _integer(random, data[position]).to_bytes(4, "little", signed=True)
    return bytes(data[: random.randrange(len(data))] if random.random() < 0.03 else data)


def damaged(random, content):
    """A file that differs from `content`. `random` is a `random.Random`."""
    while random.random() < 0.85:
        model = schema.ModelT.InitFromPackedBuf(content)
        try:
            for change in random.choices(CHANGES, k=random.choice([1, 1, 1, 2, 2, 3])):
                with np.errstate(all="ignore"):
                    change(random, model, random.choice(model.subgraphs))
            result = pack(model)
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
            continue  # The model lacks what was to be changed, or the format cannot hold the new value.
        if result != content:
            return result
    result = damage_bytes(random, content)
    return result if result != content else damaged(random, content)
