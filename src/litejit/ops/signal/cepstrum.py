"""Mel-frequency cepstral coefficients."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from litejit import trace
from litejit.graph.nodes import Value, require
from litejit.graph.scalar import Array
from litejit.ops.core import Context, Tensor, operator, require_dtype
from litejit.ops.movement.arguments import single

_LEAST_ENERGY = 1e-12


class _Design(NamedTuple):
    lowest_hertz: int
    highest_hertz: int
    bands: int
    coefficients: int


@operator("Mfcc", types="float32", runs="python")
def mfcc(
    op: Context,
    spectrogram: Tensor,
    sample_rate: Tensor,
    *,
    upper_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
    lower_frequency_limit: float = 0,
) -> Value:
    """From squared magnitudes [channels, frames, frequencies] to [channels, frames, coefficients]."""
    require_dtype(spectrogram, np.float32)
    require_dtype(sample_rate, np.int32)
    shape = spectrogram.shape
    require(len(shape) == 3 and shape[2] >= 2, f"shape {list(shape)} is not that of a spectrogram")
    options = lower_frequency_limit, upper_frequency_limit, filterbank_channel_count, dct_coefficient_count
    low, high, bands, coefficients = design = _Design(*map(int, options))
    require(0 <= low < high, f"{low} to {high} Hz is not a range of frequencies")
    require(0 < coefficients <= bands, f"{bands} bands cannot give {coefficients} coefficients")
    rate = single(sample_rate, "the sample rate")
    trace.check(lambda hertz: hertz > 0, rate, "the sample rate must be positive, not {}")
    return trace.host(partial(_cepstra, design), [spectrogram, rate], [((*shape[:2], coefficients), np.float32)])[0]


@np.errstate(all="ignore")
def _cepstra(design: _Design, powers: Array, rate: Array) -> Sequence[Array]:
    bins, filters, cosines = _matrices(design, powers.shape[-1], int(rate))
    energies = np.sqrt(powers[..., bins], dtype=np.float64) @ filters
    return [np.log(np.maximum(energies, _LEAST_ENERGY)) @ cosines]


@lru_cache(maxsize=8)
def _matrices(design: _Design, bin_count: int, rate: int) -> tuple[slice, Array, Array]:
    """The bins in range, their weights in each triangular band, and the cosine transform of the bands."""
    bin_width = rate / 2 / (bin_count - 1)
    bins = slice(int(1.5 + design.lowest_hertz / bin_width), int(design.highest_hertz / bin_width) + 1)
    edges, spacing = np.linspace(_mel(design.lowest_hertz), _mel(design.highest_hertz), design.bands + 2, retstep=True)
    distances = np.abs(_mel(np.arange(bin_count)[bins, None] * bin_width) - edges[1:-1])
    angles = np.pi / design.bands * np.outer(np.arange(design.bands) + 0.5, np.arange(design.coefficients))
    return bins, np.maximum(1 - distances / spacing, 0), np.sqrt(2 / design.bands) * np.cos(angles)


def _mel(hertz: ArrayLike) -> Array:
    return np.asarray(1127 * np.log1p(np.divide(hertz, 700)))
