"""The rotation that AI Edge Quantizer puts before a layer to spread out large activations."""

import math

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array
from litejit.ops.core import Context, Tensor, operator, require_dtype

LARGEST_FACTOR_BITS = 6


@operator("aeq.hadamard_rotation", types="float32")
def hadamard_rotation(op: Context, x: Tensor, *, hadamard_size: int) -> Value:
    """The orthonormal Walsh-Hadamard transform of each run of `hadamard_size` elements along the last axis.

    The matrix is a Kronecker product of small ones. Each round applies one to the lowest digit of the
    index and makes that digit the highest. As in LiteRT, the option `random_binary_vector` is not used.
    """
    require_dtype(x, np.float32)
    fits = isinstance(hadamard_size, int) and hadamard_size > 0 and hadamard_size.bit_count() == 1
    fits = fits and x.rank > 0 and x.shape[-1] % hadamard_size == 0
    require(fits, f"hadamard_size {hadamard_size} must be a power of 2 that divides the last axis of {list(x.shape)}")
    bits, result = hadamard_size.bit_length() - 1, x.plain
    rounds = math.ceil(bits / LARGEST_FACTOR_BITS)
    for done in range(rounds):
        factor = _matrix((bits + done) // rounds)
        runs = trace.reshape(result, (x.size // hadamard_size, hadamard_size // len(factor), len(factor)))
        result = trace.transpose(trace.contract(runs, factor, np.float32(0)), (0, 2, 1))
    return trace.reshape(result, x.shape)


def _matrix(bits: int) -> Array:
    signs = np.ones((1, 1))
    for _ in range(bits):
        signs = np.block([[signs, signs], [signs, -signs]])
    return (signs / math.sqrt(len(signs))).astype(np.float32)
