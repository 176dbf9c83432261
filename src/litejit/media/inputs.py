"""Provides an array for each input of a model, from files or made up."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from litejit.media.arrays import fit_array, match_names, open_npy, read_npz
from litejit.media.loaded_model import LoadedModel
from litejit.media.options import Options
from litejit.media.pictures import PictureInput
from litejit.media.tensors import Array, Tensor

if TYPE_CHECKING:
    from litejit.media.sounds import SoundInput

_SUFFIXES = {
    "picture": "avif bmp gif heic heif jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tif tiff webp",
    "sound": "aac aif aifc aiff au caf flac m4a mp3 oga ogg opus w64 wav wave",
    "npy": "npy",
    "npz": "npz",
    "parquet": "parquet",
}
_KINDS = {f".{suffix}": kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def kind_of(path: str) -> str | None:
    return _KINDS.get(os.path.splitext(path)[1].lower())


class Example(NamedTuple):
    """The inputs of one run."""

    place: dict[str, Any]
    """Where in its file it is: the start and end of a window, or the row of a table."""
    arrays: list[Array]


class InputReader:
    def __init__(self, model: LoadedModel, options: Options) -> None:
        self._model, self._options = model, options
        self._pictures: dict[int, PictureInput] = {}

    def picture_input(self, position: int = 0) -> PictureInput:
        if position not in self._pictures:
            tensor, metadata = self._model.inputs[position], self._model.metadata[0][position]
            self._pictures[position] = PictureInput(tensor, metadata, self._options)
        return self._pictures[position]

    def sound_input(self, position: int = 0) -> "SoundInput":
        from litejit.media.sounds import SoundInput

        return SoundInput(self._model.inputs[position], self._model.metadata[0][position], self._options)

    def require_count(self, count: int) -> None:
        tensors = self._model.inputs
        if count != len(tensors):
            names = ", ".join(f"'{tensor.name}'" for tensor in tensors) or "none"
            raise ValueError(f"got {count} input file(s), but the model takes {len(tensors)}: {names}")

    def require_use_of_options(self, kinds: set[str]) -> None:
        """Refuse an option that would be ignored."""
        for kind, names in (("picture", ("mean", "std")), ("sound", ("sample_rate", "window", "hop"))):
            for name in names:
                if getattr(self._options, name) is not None and kind not in kinds:
                    raise ValueError(f"--{name} applies to {kind}s, and no input is a {kind}")

    def fit(self, arrays: Sequence[Array]) -> list[Array]:
        return [fit_array(array, tensor) for array, tensor in zip(arrays, self._model.inputs, strict=True)]

    def read_file(self, path: str) -> Iterator[Example]:
        """Read a file that holds all the model's inputs."""
        if kind_of(path) == "npz":
            arrays = read_npz(path)
            yield Example({}, self.fit([arrays[name] for name in match_names(arrays, self._model.input_names)]))
        else:
            self.require_count(1)
            yield from self._read_input(path, 0)

    def read_files(self, paths: Sequence[str]) -> Iterator[Example]:
        """Read a file for each input, or one for all. Errors name their file."""
        self.require_use_of_options({kind_of(path) or "picture" for path in paths})
        if len(paths) == 1 and (len(self._model.inputs) == 1 or kind_of(paths[0]) == "npz"):
            with _naming(paths[0]):
                yield from self.read_file(paths[0])
            return
        self.require_count(len(paths))
        arrays = []
        for position, path in enumerate(paths):
            with _naming(path):
                examples = self._read_input(path, position)
                arrays += next(examples).arrays
                if next(examples, None):
                    raise ValueError("is longer than one window, which a model with several inputs cannot take")
        yield Example({}, arrays)

    def _read_input(self, path: str, position: int) -> Iterator[Example]:
        match kind_of(path):
            case "sound":
                for start, end, samples in self.sound_input(position).read(path):
                    yield Example({"start": start, "end": end}, [samples])
            case "npy":
                yield Example({}, [fit_array(open_npy(path), self._model.inputs[position])])
            case "npz":
                raise ValueError("a .npz file holds all the inputs, so give it alone")
            case "parquet":
                raise ValueError("is a table; score it with `litejit batch`")
            case _:
                yield Example({}, [self.picture_input(position).read(path)])


@contextlib.contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def make_up_inputs(tensors: Sequence[Tensor]) -> list[Array]:
    """Return seeded random data. Plain integers, which may be indices, sizes or divisors, are 1."""
    random = np.random.default_rng(0)

    def make_up(tensor: Tensor) -> Array:
        if tensor.is_quantised or tensor.is_8_bit:
            limits = np.iinfo(tensor.dtype)
            return random.integers(limits.min, limits.max, tensor.shape, tensor.dtype, endpoint=True)
        if tensor.dtype.kind == "f":
            return random.random(tensor.shape).astype(tensor.dtype)
        return np.ones(tensor.shape, tensor.dtype)

    return [make_up(tensor) for tensor in tensors]
