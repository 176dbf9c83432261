"""Fourier transforms of real signals."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import known_integers
from litejit.ops.signal import spectrum


def known_lengths(x: Value, fft_length: Value | None, count: int) -> Sequence[int]:
    """The lengths of a transform over the last `count` axes. If none are given, they are those of x."""
    axes = ("one axis", "two axes", "three axes")[count - 1]
    require(x.rank >= count, f"the input must have at least {axes}, not shape {list(x.shape)}")
    if fft_length is None:
        return x.shape[-count:]
    lengths = known_integers(fft_length, "the lengths", count)
    require(min(lengths) > 0, f"the lengths {lengths} must be positive")
    return lengths


@operator("RFFT2D", types="float32", runs="mixed")
def rfft2d(op: Context, x: Tensor, fft_length: Tensor) -> Value:
    """The last two axes are cut or padded with zeros to the lengths."""
    require_dtype(x, np.float32)
    height, width = known_lengths(x, fft_length, 2)
    shape = (*x.shape[:-2], height, width // 2 + 1)
    if height == 1 and x.size and spectrum.suits(math.prod(x.shape[:-2]), width):
        rows = trace.sliced(x, [slice(None)] * (x.rank - 2) + [slice(1), slice(width)])
        return spectrum.real_spectrum(trace.pad(rows, [(0, 0)] * (x.rank - 1) + [(0, width - rows.shape[-1])]))
    # NumPy stays in float32, which is much quicker, only when it has to scale the result.
    scaled = trace.elementwise(lambda element: element * math.sqrt(width), x)
    return trace.host(partial(_transform, height, width), [scaled], [(shape, np.complex64)])[0]


@operator("AudioSpectrogram", types="float32", runs="python")
def audio_spectrogram(
    op: Context, x: Tensor, *, window_size: int, stride: int, magnitude_squared: bool = False
) -> Value:
    """From [samples, channels] to [channels, frames, frequencies], through a periodic Hann window."""
    require_dtype(x, np.float32)
    require(x.rank == 2, f"the input must have two axes, not shape {list(x.shape)}")
    size, step = int(window_size), int(stride)
    require(size >= 2 and step >= 1, f"a window of {size} samples with a stride of {step} is too small")
    length = 1 << (size - 1).bit_length()
    frames = trace.windows(trace.expand_dims(trace.transpose(x, [1, 0]), 2), [size], [step], [1])
    frames = trace.reshape(frames, frames.shape[:3])
    shape = (*frames.shape[:2], length // 2 + 1)
    if not frames.size:
        return trace.constant(np.empty(shape, np.float32))
    window = 0.5 - 0.5 * np.cos(2 * np.pi / size * np.arange(size))
    return trace.host(partial(_spectra, length, bool(magnitude_squared)), [frames, window], [(shape, np.float32)])[0]


@np.errstate(all="ignore")
def _transform(height: int, width: int, x: Array) -> Sequence[Array]:
    rows = np.fft.rfft(x[..., :height, :width], width, norm="ortho")
    return [rows if height == rows.shape[-2] == 1 else np.fft.fft(rows, height, axis=-2)]


@np.errstate(all="ignore")
def _spectra(length: int, squared: bool, frames: Array, window: Array) -> Sequence[Array]:
    spectra = np.fft.rfft(frames * window, length)
    powers = spectra.real**2 + spectra.imag**2
    return [(powers if squared else np.sqrt(powers)).astype(np.float32)]
