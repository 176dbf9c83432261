"""Flex Fourier transforms over the last one, two or three axes, by NumPy."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array
from litejit.ops.core import Context, Tensor, require_dtype
from litejit.ops.flex.attributes import flex_operator
from litejit.ops.signal.fourier import known_lengths

_REAL, _COMPLEX = ("float32", "float64"), ("complex64", "complex128")
_TRANSFORMS = {
    "FFT": (_COMPLEX, _COMPLEX),
    "IFFT": (_COMPLEX, _COMPLEX),
    "RFFT": (_REAL, _COMPLEX),
    "IRFFT": (_COMPLEX, _REAL),
}
"""The types of the input and of the result."""


def _transform(name: str, count: int, op: Context, x: Tensor, fft_length: Tensor | None = None) -> Value:
    """The axes of the signal are cut or padded with zeros to the lengths, which only real transforms take."""
    sources, results = _TRANSFORMS[name]
    require_dtype(x, *sources)
    require_dtype(op.output, *results)
    require(fft_length or sources == results, "the required input 1 (fft_length) is absent")
    lengths = known_lengths(x, fft_length, count)
    shape = (*x.shape[:-count], *lengths[:-1], lengths[-1] // 2 + 1 if name == "RFFT" else lengths[-1])
    if not x.size:
        return trace.broadcast_to(op.output.dtype.type(0), shape)
    function = partial(_in_numpy, getattr(np.fft, f"{name.lower()}n"), lengths)
    return trace.host(function, [x], [(shape, op.output.dtype)])[0]


@np.errstate(all="ignore")
def _in_numpy(function: Callable[..., Array], lengths: Sequence[int], x: Array) -> Sequence[Array]:
    cut = [slice(None)] * (x.ndim - len(lengths)) + [slice(length) for length in lengths]
    return [function(x[tuple(cut)], lengths, range(-len(lengths), 0))]


for _name, (_types, _) in _TRANSFORMS.items():
    for _count, _suffix in enumerate(("", "2D", "3D"), 1):
        flex_operator(_name + _suffix, types=", ".join(_types), runs="python")(partial(_transform, _name, _count))
