"""Builds random networks. All their real values stay near ±1, so that errors are neither hidden nor amplified."""

import math

import numpy as np
from support import Const, Graph, Input, Output, random_array

ACTIVATIONS = ["NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"]
DTYPES = {"float32": np.float32, "int8": np.int8, "uint8": np.uint8, "16x8": np.int16, "dynamic": np.float32}


class Network:
    """Each method named for an operator adds one with random options, and returns its result."""

    def __init__(self, rng, kind, graph=None):
        self.rng, self.kind, self.dtype, self.graph = rng, kind, DTYPES[kind], graph or Graph()

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def channels(self):
        """Counts around the widths of vectors, as well as arbitrary ones."""
        return self.pick(self.between(1, 4), self.between(1, 70), self.pick(8, 16, 24, 32, 48, 64, 96, 128))

    def quantization(self, span=4):
        """Some scales are powers of two, which make ties in rounding common."""
        if self.dtype is np.float32:
            return None, 0
        limits, scale = np.iinfo(self.dtype), span * self.pick(1, self.rng.uniform(0.5, 2), self.rng.uniform(0.5, 2))
        # A zero point near an end clips most values, so that is kept rare.
        rare = self.pick(limits.min, limits.min, limits.max, self.between(limits.min, limits.max))
        zero = rare if self.rng.random() < 0.15 else limits.min + self.between(80, 170)
        return scale / 2**limits.bits, 0 if self.dtype is np.int16 else zero

    def operand(self, shape, role=Input, like=None):
        values = random_array(self.rng, shape, self.dtype)
        return role(values, *((like.scale, like.zero_point) if like else self.quantization()))

    def op(self, name, inputs, shape, like=None, **options):
        """`like` is a tensor whose quantisation the result must have."""
        quantization = (like.scale, like.zero_point) if like else self.quantization()
        return self.graph.op(name, inputs, Output(self.dtype, *quantization, shape=shape), **options)

    def _weights(self, x, shape, axis=0, per_channel=None):
        """The weights and the bias. Some channels are dead, as in trained models."""
        rng, count = self.rng, shape[axis]
        size = 1.5 / math.sqrt(math.prod(shape) / count)
        if self.kind == "float32":
            return Const(random_array(rng, shape, low=-size, high=size)), Const(random_array(rng, count))
        is_unsigned = self.kind == "uint8"
        values = random_array(rng, shape, np.uint8 if is_unsigned else np.int8)
        scale = size / 128 * self.pick(rng.uniform(0.5, 1.5), 2 ** round(math.log2(size)) / size)
        if not is_unsigned and (self.pick(True, False) if per_channel is None else per_channel):
            scale *= rng.choice([1, 1, 1, 1, 0.5, 1e-9], count) * self.pick(1, rng.uniform(0.5, 1.5, count))
        weights = Const(values, scale, self.between(90, 170) if is_unsigned else 0, axis=axis)
        if self.kind == "dynamic":
            return weights, Const(random_array(rng, count))
        steps = (rng.uniform(-0.5, 0.5, count) / (x.scale * scale)).clip(-(2**28), 2**28)
        return weights, Const(steps.astype(np.int64 if self.kind == "16x8" else np.int32), x.scale * scale)

    def _window(self, x, dilates=True):
        """The size of a window, the size of the result, and the options."""
        sizes = self.pick((1, 1), (3, 3), (3, 3), (5, 5), *((self.between(1, 5), self.between(1, 5)) for _ in "ab"))
        strides = self.pick((1, 1), (1, 1), (2, 2), (self.between(1, 3), self.between(1, 3)))
        dilations = self.pick((1, 1), (1, 1), (self.between(1, 3), self.between(1, 3))) if dilates else (1, 1)
        valid = np.array(x.shape[1:3]) - (np.array(sizes) - 1) * dilations
        padding = self.pick("SAME", "VALID") if valid.min() > 0 else "SAME"
        options = {"padding": padding, "stride_h": strides[0], "stride_w": strides[1], **self._activation()}
        if dilates:
            options |= {"dilation_h_factor": dilations[0], "dilation_w_factor": dilations[1]}
        return sizes, (-(-(valid if padding == "VALID" else np.array(x.shape[1:3])) // strides)).tolist(), options

    def _activation(self):
        return {"fused_activation_function": self.pick(*ACTIVATIONS)}

    def convolution(self, x):
        (sizes, result, options), count = self._window(x), self.channels()
        groups = self.pick(1, 1, 1, math.gcd(count, x.shape[3], 4))
        weights = self._weights(x, (count, *sizes, x.shape[3] // groups))
        return self.op("CONV_2D", [x, *weights], (x.shape[0], *result, count), **options)

    def depthwise(self, x):
        (sizes, result, options), count = self._window(x), x.shape[3] * self.pick(1, 1, 1, 1, 2, 3)
        weights = self._weights(x, (1, *sizes, count), 3, per_channel=self.kind == "dynamic" or None)
        return self.op("DEPTHWISE_CONV_2D", [x, *weights], (x.shape[0], *result, count), **options)

    def transposed_convolution(self, x):
        (sizes, _, options), count = self._window(x, dilates=False), self.channels()
        strides = np.array([options["stride_h"], options["stride_w"]])
        result = x.shape[1:3] * strides + (options["padding"] == "VALID") * (sizes - strides)
        shape = (x.shape[0], *result.tolist(), count)
        weights, bias = self._weights(x, (count, *sizes, x.shape[3]))
        return self.op("TRANSPOSE_CONV", [Const(shape), weights, x, bias], shape, **options)

    def fully_connected(self, x):
        count = self.channels()
        weights, bias = self._weights(x, (count, x.shape[-1]))
        options = {"keep_num_dims": True, "asymmetric_quantize_inputs": self.pick(True, False), **self._activation()}
        inputs = [x, weights, self.pick(bias, bias, None)]
        return self.op("FULLY_CONNECTED", inputs, (*x.shape[:-1], count), **options)

    def batch_matmul(self, x):
        adj_x, adj_y, count = self.pick(True, False), self.pick(True, False), self.channels()
        rows, depth = x.shape[-2:][:: -1 if adj_x else 1]
        batch = [self.pick(1, extent) for extent in x.shape[self.between(0, 2) : -2]]
        shape = (*batch, *(depth, count)[:: -1 if adj_y else 1])
        if self.kind in ("float32", "dynamic"):
            y = self._weights(x, shape, -2 if adj_y else -1, per_channel=False)[0]
            y = self.pick(y, Input(y.values)) if self.kind == "float32" else Const(y.values, y.scale)
        else:
            values = random_array(self.rng, shape, self.dtype)
            y = self.pick(Input, Const)(values, *self.quantization(2 / math.sqrt(depth)))
        return self.op("BATCH_MATMUL", [x, y], (*x.shape[:-2], rows, count), adj_x=adj_x, adj_y=adj_y)

    def pooling(self, x):
        (height, width), result, options = self._window(x, dilates=False)
        name, shape = self.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), (x.shape[0], *result, x.shape[3])
        return self.op(name, [x], shape, x, filter_height=height, filter_width=width, **options)

    def unary(self, x):
        name = self.pick("RELU", "RELU6", "LEAKY_RELU", "TANH", "LOGISTIC", "SOFTMAX", "HARD_SWISH", "QUANTIZE")
        if self.dtype is np.float32:
            return self.op(name if name != "QUANTIZE" else self.pick("ABS", "NEG", "GELU", "SIN"), [x], x.shape)
        limits = np.iinfo(self.dtype)
        if name in ("TANH", "LOGISTIC", "SOFTMAX"):
            is_symmetric = name == "TANH" or limits.bits == 16
            zero = (limits.min + limits.max + 1) // 2 if is_symmetric else limits.min
            like = Output(self.dtype, 2.0 ** (is_symmetric - limits.bits), zero)
            return self.op(name, [x], x.shape, like, **{"beta": 1.0} if name == "SOFTMAX" else {})
        name = "RELU" if name == "HARD_SWISH" and limits.bits == 16 else name
        return self.op(name, [x], x.shape, **{"alpha": 0.2} if name == "LEAKY_RELU" else {})

    def binary(self, x, others=()):
        """With an earlier tensor that fits, as in a residual block, or else with a new one that broadcasts."""
        fitting = [y for y in others if all(n in (1, m) for n, m in zip(y.shape, x.shape, strict=True))]
        new = self.operand([self.pick(1, n, n) for n in x.shape[self.between(0, 4) :]], self.pick(Input, Const))
        inputs = [x, self.pick(new, *fitting * 3)][:: self.pick(1, -1)]
        name = self.pick("ADD", "ADD", "SUB", "MUL")
        options = {"pot_scale_int16": False} if name != "MUL" else {}
        return self.op(name, inputs, x.shape, **self._activation(), **options)

    def concatenation(self, x, others=()):
        axis = self.pick(3, 3, 2, 1, 0)
        fitting = [y for y in (x, *others) if np.array_equal(np.delete(y.shape, axis), np.delete(x.shape, axis))]
        fitting = [y for y in fitting if self.kind != "16x8" or y.scale == x.scale]
        fitting.append(self.operand(x.shape, self.pick(Input, Const), like=x))
        parts = [x, *(self.pick(*fitting) for _ in range(self.between(1, 2)))][:: self.pick(1, -1)]
        shape = list(x.shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.op("CONCATENATION", parts, shape, x, axis=axis)

    def padding(self, x):
        margins = np.int32([[self.pick(0, most, self.between(0, most)) for _ in "ab"] for most in (0, 2, 2, 3)])
        if self.pick(False, False, True):
            margins = np.minimum(margins, np.int32(x.shape)[:, None] - 1)
            name, options = "MIRROR_PAD", {"mode": self.pick("REFLECT", "SYMMETRIC")}
        else:
            name, options = "PAD", {}
        return self.op(name, [x, Const(margins)], (x.shape + margins.sum(1)).tolist(), x, **options)

    def movement(self, x):
        order, axis = self.rng.permutation(4).tolist(), self.between(0, 3)
        permuted = [x.shape[a] for a in order]
        match self.pick("TRANSPOSE", "RESHAPE", "STRIDED_SLICE", "REVERSE_V2", "GATHER", "TILE", "RESIZE"):
            case "TRANSPOSE":
                return self.op("TRANSPOSE", [x, Const(order)], permuted, x)
            case "RESHAPE":
                return self.op("RESHAPE", [x, Const(permuted)], permuted, x)
            case "STRIDED_SLICE":
                begin, steps = [self.between(0, n // 3) for n in x.shape], [self.pick(1, 1, 2) for _ in x.shape]
                end = [n - self.between(0, n // 3) for n in x.shape]
                shape = [len(range(*part)) for part in zip(begin, end, steps, strict=True)]
                return self.op("STRIDED_SLICE", [x, *map(Const, (begin, end, steps))], shape, x)
            case "REVERSE_V2":
                return self.op("REVERSE_V2", [x, Const([axis])], x.shape, x)
            case "GATHER":
                indices = random_array(self.rng, self.between(1, x.shape[axis] + 1), np.int32, 0, x.shape[axis] - 1)
                shape = [len(indices) if a == axis else n for a, n in enumerate(x.shape)]
                return self.op("GATHER", [x, Const(indices)], shape, x, axis=axis)
            case "TILE":
                multiples = [1 + (a == axis) for a in range(4)]
                return self.op("TILE", [x, Const(multiples)], np.multiply(x.shape, multiples).tolist(), x)
        size = [self.pick(2 * n, self.between(1, 2 * n)) for n in x.shape[1:3]]
        name, shape = self.pick("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), (x.shape[0], *size, x.shape[3])
        return self.op(name, [x, Const(size)], shape, x, half_pixel_centers=self.pick(True, False))

    def reduction(self, x):
        axes = self.pick([1, 2], [3], self.rng.permutation(4)[: self.between(1, 4)].tolist())
        name = self.pick("MEAN", "MEAN", "REDUCE_MAX", "REDUCE_MIN")
        shape = [1 if axis in axes else n for axis, n in enumerate(x.shape)]
        return self.op(name, [x, Const(axes)], shape, self.pick(x, None) if name == "MEAN" else x, keep_dims=True)

    def picture(self, largest=14):
        height, width = (self.pick(1, *(self.between(1, largest) for _ in range(5))) for _ in "hw")
        return self.operand((self.pick(1, 1, 1, 2, 3), height, width, self.channels()))

    def grow(self, tensors, count):
        """Adds operators to a list of tensors of rank 4. Most use the latest tensor, so that they can be fused."""
        layers = [self.convolution, self.depthwise, self.fully_connected, self.pooling]
        steps = [*layers, *layers[:2], self.unary, self.unary, self.padding, self.reduction, *[self.movement] * 3]
        joins = [self.binary, self.binary, self.binary, self.concatenation, self.concatenation]
        for _ in range(count):
            small = [x for x in tensors if math.prod(x.shape) < 20_000 and math.prod(x.shape[:3]) < 600] or tensors[:1]
            small = [x for x in small if math.prod(x.shape) >= 16] or small
            x, step = self.pick(small[-1], small[-1], self.pick(*small)), self.pick(*steps, *joins)
            tensors.append(step(x, tensors) if step in joins else step(x))
        return tensors
