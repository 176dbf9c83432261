import json
import wave
from pathlib import Path

import numpy as np
import pytest
from support import SHARED, Input, assert_same, needs_shared


def write_wav(name, samples, rate=1000):
    with wave.open(name, "wb") as file:
        file.setparams((samples.size // max(len(samples), 1) or 1, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    return name


def waveform(shape, dtype=np.float32, *quantisation, **details):
    return Input(np.zeros(shape, dtype), *quantisation, **details)


@pytest.mark.parametrize(
    ("tensor", "expected"),
    [
        (waveform(8), lambda s: np.float32(s.mean(1) / 32768)),
        (waveform((1, 8, 1), shape_signature=[-1, 8, 1]), lambda s: np.float32(s.mean(1) / 32768).reshape(1, 8, 1)),
        (waveform((1, 1), shape_signature=[-1, -1]), lambda s: np.float32([s.mean(1) / 32768])),
        (waveform((8, 2), np.int16), np.int16),
        (waveform((1, 8), np.int8, 1 / 128, 1), lambda s: np.int8([s.mean(1) / 256 + 1])),
    ],
)
def test_stereo_is_fitted_to_the_input(received, rng, tensor, expected):
    samples = rng.integers(-60, 60, (8, 2)) * 512
    assert_same(received(tensor, write_wav("a.WAV", samples), "--sample_rate", 1000), expected(samples))


def test_resampling_keeps_the_pitch(received):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 440 * np.arange(2 * rate) / rate)

    actual = received(waveform(32000), write_wav("a.wav", tone(44100) * 32768, 44100), "--sample_rate", 16000)
    np.testing.assert_allclose(actual[200:-200], tone(16000)[200:-200], atol=1e-3)


@pytest.mark.parametrize(
    ("length", "hop", "starts"),
    [
        (3, 4, [0]),
        (8, 4, [0, 4]),
        (9, 4, [0, 4, 8]),
        (8, 2, [0, 2, 4]),
        (7, 2, [0, 2, 4]),
        (20, 10, [0, 10]),
        (21, 10, [0, 10, 20]),
    ],
)
def test_windows(echo, succeeds, monkeypatch, length, hop, starts):
    monkeypatch.setattr("litejit.media.sounds._BLOCK_FRAMES", 3)
    samples = np.arange(1, length + 1)
    command = *echo(waveform(4, np.int16, name="x"))[:2], write_wav("a.wav", samples), "--sample_rate", 1000
    rows = list(map(json.loads, succeeds(*command, "--hop", hop / 1000, "--json")))
    padded = [*samples.tolist(), 0, 0, 0]
    assert rows == [
        {"start": start / 1000, "end": min(start + 4, length) / 1000, "outputs": {"x": padded[start : start + 4]}}
        for start in starts
    ]


@pytest.mark.parametrize(
    ("shape", "arguments", "cause"),
    [
        (8, "a.wav", "give --sample_rate"),
        ((1, 4, 4), "a.wav --sample_rate 1000", "not one waveform"),
        (8, "a.wav --sample_rate 1000 --window 1", "fixed at 0.008 s"),
        (8, "a.wav --sample_rate 1000 --hop 0", "--hop must be above 0"),
        (8, "empty.wav --sample_rate 1000", "empty.wav: holds no sound"),
        (8, "text.wav --sample_rate 1000", "text.wav: cannot decode the sound"),
        (8, "example0.npy --hop 1", "no input is a sound"),
    ],
)
def test_mistakes(echo, fails, shape, arguments, cause):
    write_wav("a.wav", np.ones(8))
    write_wav("empty.wav", np.ones(0))
    Path("text.wav").write_text("not a sound")
    assert cause in fails(*echo(waveform(shape))[:2], *arguments.split())


@needs_shared
def test_yamnet_hears_speech_by_its_metadata(succeeds):
    lines = succeeds("run", SHARED / "models/yamnet_waveform_int8.tflite", SHARED / "inputs/yes_1000ms.wav", "--json")
    first = json.loads(lines[0])
    assert (first["end"], first["classes"][0]["label"]) == (15600 / 16000, "Speech")
