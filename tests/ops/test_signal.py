"""Fourier transforms and audio features."""

import numpy as np
import pytest
from support import Const, assert_matches_litert, assert_same, one_operator, random_array, run_litejit

MFCC = {
    "lower_frequency_limit": 20,
    "upper_frequency_limit": 4000,
    "filterbank_channel_count": 40,
    "dct_coefficient_count": 13,
}


@pytest.mark.parametrize(
    ("shape", "lengths"),
    [
        ((4, 8), Const([4, 8])),
        ((2, 3, 5, 9), Const([8, 4])),
        ((3, 1, 400), Const([1, 512])),
        ((6, 3), np.int32([2, 16])),
    ],
)
def test_rfft2d(rng, shape, lengths):
    assert_matches_litert(one_operator("RFFT2D", [random_array(rng, shape), lengths], np.complex64))


@pytest.mark.parametrize("length", [2**power for power in range(1, 13)])
def test_rows_of_every_length(rng, length):
    x = random_array(rng, (int(rng.integers(1, 3)), int(rng.integers(1, 3)), int(rng.integers(1, 2 * length))))
    [y] = run_litejit(one_operator("RFFT2D", [x, Const([1, length])], np.complex64))
    assert_same(y, np.fft.rfft(x[:, :1].astype(np.float64), length).astype(np.complex64), 1e-6)


@pytest.mark.parametrize("shape", [(0, 2, 4), (3, 0, 4), (3, 2, 0)])
def test_rfft2d_of_nothing(shape):
    [y] = run_litejit(one_operator("RFFT2D", [np.empty(shape, np.float32), Const([2, 4])], np.complex64))
    assert_same(y, np.zeros((shape[0], 2, 3), np.complex64))


@pytest.mark.parametrize(
    ("shape", "size", "stride", "squared"),
    [((1000, 1), 400, 160, True), ((70, 3), 16, 21, False), ((9, 2), 2, 1, False), ((7, 1), 8, 1, True)],
)
def test_spectrogram(rng, shape, size, stride, squared):
    options = {"window_size": size, "stride": stride, "magnitude_squared": squared}
    assert_matches_litert(one_operator("AudioSpectrogram", [random_array(rng, shape)], np.float32, **options))


def test_nan_stays_in_its_frame():
    x = np.float32([1, np.nan, 1, 1, 1, 2, 3, 4])
    spectrogram = one_operator("AudioSpectrogram", [x[:, None]], np.float32, window_size=4, stride=4)
    transform = one_operator("RFFT2D", [x.reshape(2, 1, 4), Const([1, 4])], np.complex64)
    for model in (spectrogram, transform):
        assert np.isnan(run_litejit(model)[0]).reshape(2, 3).tolist() == [[True] * 3, [False] * 3]


@pytest.mark.parametrize(
    ("shape", "changes"),
    [
        ((2, 5, 257), {}),
        ((1, 2, 17), {"lower_frequency_limit": 0, "dct_coefficient_count": 40}),
        ((1, 1, 513), {"upper_frequency_limit": 7600.9, "filterbank_channel_count": 13}),
        ((1, 0, 257), {}),
    ],
)
def test_mfcc(rng, shape, changes):
    powers = random_array(rng, shape, low=0, high=50)
    model = one_operator("Mfcc", [powers, np.int32([16000])], np.float32, **MFCC | changes)
    assert_matches_litert(model, None, [powers, np.int32([22050])])


def test_mfcc_of_silence_and_nan():
    powers = np.zeros((1, 2, 257), np.float32)
    powers[0, 1, 30] = powers[0, 0, 256] = np.nan
    assert_matches_litert(one_operator("Mfcc", [powers, Const(16000)], np.float32, **MFCC))


@pytest.mark.parametrize(
    ("name", "inputs", "output", "options", "message"),
    [
        ("RFFT2D", [np.ones(4, np.float32), Const([1, 4])], np.complex64, {}, "two axes"),
        ("RFFT2D", [np.ones((1, 4), np.float32), np.int32([1, -4])], np.complex64, {}, "-4"),
        ("AudioSpectrogram", [np.ones((8, 1), np.float32)], np.float32, {"window_size": 4, "stride": 0}, "stride of 0"),
        ("Mfcc", [np.ones((1, 1, 9), np.float32), np.int32(-5)], np.float32, MFCC, "-5"),
        ("Mfcc", [np.ones((1, 1, 9), np.float32), Const(8000)], np.float32, MFCC | {"dct_coefficient_count": 41}, "41"),
    ],
)
def test_errors(name, inputs, output, options, message):
    with pytest.raises(RuntimeError, match=f"{name}.*{message}"):
        run_litejit(one_operator(name, inputs, output, **options))
