"""Cuts a recording into the windows that an input expects. Only a block and a window are in memory at once."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from litejit.media.metadata import TensorMetadata
from litejit.media.options import Options
from litejit.media.tensors import Array, Tensor

_BLOCK_FRAMES = 1 << 16
_MOST_UPSAMPLING = 100


class Window(NamedTuple):
    start: float
    end: float
    """In seconds. The silence that fills the last window is not counted."""
    samples: Array


class SoundInput:
    """Raises ValueError if the input is not one waveform of a known sample rate."""

    def __init__(self, tensor: Tensor, metadata: TensorMetadata, options: Options) -> None:
        self._tensor, self._channels = tensor, metadata.channels or 1
        sizes = list(tensor.shape_signature)
        if sizes[:1] == [-1] and any(size != 1 for size in sizes[1:]):
            sizes[0] = 1  # The batch.
        long_axes = [axis for axis, size in enumerate(sizes) if size != 1]
        if long_axes[1:] == [len(sizes) - 1] and sizes[-1] in (2, self._channels):
            self._channels = sizes[long_axes.pop()]
        if len(long_axes) != 1 or not (tensor.dtype.kind == "f" or tensor.is_quantised or tensor.dtype == np.int16):
            raise ValueError(f"input '{tensor.name}' is {tensor}, which is not one waveform; give a .npy file")
        self._rate = options.sample_rate or metadata.sample_rate
        if not self._rate:
            raise ValueError("the model does not say its sample rate; if it takes a waveform, give --sample_rate")
        self._shape = [-1 if axis in long_axes else size for axis, size in enumerate(sizes)]
        # In frames. None takes the whole recording.
        self._length = None if -1 in sizes else math.prod(sizes) // self._channels
        if options.window:
            if self._length:
                raise ValueError(f"--window does not apply: the model's is fixed at {self._length / self._rate:g} s")
            self._length = self._frames(options.window)
        if options.hop and not self._length:
            raise ValueError("--hop needs --window, since the model takes a recording of any length")
        self._hop = self._frames(options.hop) if options.hop else self._length or 0

    def _frames(self, seconds: float) -> int:
        return max(round(seconds * self._rate), 1)

    def read(self, path: str) -> Iterator[Window]:
        """Yield windows until every frame that a window could hold has been in one."""
        if not (length := self._length):
            whole = np.concatenate(list(self._blocks(path)))
            yield self._window(0, whole, len(whole))
            return
        held = np.empty((0, self._channels), np.float32)
        start = covered = received = 0
        for block in self._blocks(path):
            held = np.concatenate([held, block[max(start - received, 0) :]])
            received += len(block)
            while len(held) >= length:
                yield self._window(start, held[:length], length)
                held, start, covered = held[self._hop :], start + self._hop, start + length
        if received > max(start, covered):
            yield self._window(start, held, length)

    def _window(self, start: int, frames: Array, length: int) -> Window:
        tensor, samples = self._tensor, np.zeros((length, self._channels), np.float32)
        samples[: len(frames)] = frames
        if tensor.dtype == np.int16 and not tensor.is_quantised:
            samples *= 1 << 15
        end = start + len(frames)
        return Window(start / self._rate, end / self._rate, tensor.from_real(samples).reshape(self._shape))

    def _blocks(self, path: str) -> Iterator[Array]:
        """Yield frames from -1 to 1, at the model's rate and in its channels."""
        frame_count = 0
        with open(path, "rb") as file:
            try:
                with soundfile.SoundFile(file.fileno(), closefd=False) as sound:
                    if sound.samplerate * _MOST_UPSAMPLING < self._rate:
                        raise ValueError(f"its sample rate of {sound.samplerate} Hz is too low for {self._rate} Hz")
                    resampler = soxr.ResampleStream(sound.samplerate, self._rate, self._channels)
                    is_last = False
                    while not is_last:
                        block = sound.read(_BLOCK_FRAMES, "float32", always_2d=True)
                        is_last = len(block) == 0
                        if sound.channels != self._channels:
                            block = block.mean(axis=1, keepdims=True).repeat(self._channels, axis=1)
                        if sound.samplerate != self._rate:
                            block = resampler.resample_chunk(block, last=is_last)
                        frame_count += len(block)
                        yield block
            except soundfile.LibsndfileError as error:
                raise ValueError(f"cannot decode the sound: {error.error_string}") from error
        if not frame_count:
            raise ValueError("holds no sound")
