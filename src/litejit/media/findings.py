"""Says what a model's outputs mean: the top classes, the detected objects, or the segments of a mask."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from litejit.media.tensors import Array, Tensor

Finding = dict[str, Any]
"""A class and its label, with a score, a score and a box, or a share."""


@dataclass(frozen=True)
class Classes:
    key: ClassVar = "classes"
    positions: tuple[int]
    """Of the outputs that are read."""
    names: dict[int, str]
    tensor: Tensor
    top: int

    def find(self, outputs: Sequence[Array]) -> list[Finding]:
        """Of equal scores, the lower class comes first."""
        real = self.tensor.to_real(outputs[self.positions[0]]).ravel()
        if real.size != math.prod(self.tensor.shape):
            raise ValueError(f"the model gives {real.size} scores for it, not one for each class; try --raw")
        best = np.argsort(-real if real.dtype.kind == "f" else ~real, kind="stable")[: self.top]
        scores = plain_values(real[best])
        return [
            {"class": index, "label": self.names.get(index), "score": score}
            for index, score in zip(best.tolist(), scores, strict=True)
        ]


@dataclass(frozen=True)
class Detections:
    key: ClassVar = "detections"
    positions: tuple[int, ...]
    """Of the boxes, classes, scores and count."""
    names: dict[int, str]
    tensors: Sequence[Tensor]
    top: int | None
    threshold: float

    def find(self, outputs: Sequence[Array]) -> list[Finding]:
        """A box is its left, top, right and bottom, as shares of the picture's width and height."""
        boxes, classes, scores, count = (self.tensors[n].to_real(outputs[n]).ravel() for n in self.positions)
        scores = scores[: round(float(count[0]))]
        boxes = np.nan_to_num(boxes.reshape(-1, 4)[:, [1, 0, 3, 2]]).clip(0, 1)
        found = []
        for n in np.argsort(-scores, kind="stable")[: self.top]:
            if scores[n] >= self.threshold:
                index, score = round(float(classes[n])), float(scores[n])
                found.append({"class": index, "label": self.names.get(index), "score": score, "box": boxes[n].tolist()})
        return found


@dataclass(frozen=True)
class Segments:
    key: ClassVar = "segments"
    positions: tuple[int]
    names: dict[int, str]
    tensor: Tensor
    class_axis: int | None
    """None if the output holds classes and not their scores."""
    top: int | None
    threshold: float

    def mask(self, outputs: Sequence[Array]) -> Array:
        """Return each pixel's class. A single score for each pixel tells class 1 from the background, 0."""
        stored = outputs[self.positions[0]]
        if self.class_axis is None:
            return stored.reshape(stored.shape[1:3])
        if stored.shape[self.class_axis] == 1:
            return np.asarray(self.tensor.to_real(stored).squeeze(self.class_axis)[0] >= self.threshold, np.uint8)
        return np.asarray(stored.argmax(self.class_axis)[0])

    def find(self, outputs: Sequence[Array]) -> list[Finding]:
        mask = self.mask(outputs)
        classes, counts = np.unique(mask, return_counts=True)
        return [
            {"class": int(classes[n]), "label": self.names.get(int(classes[n])), "share": int(counts[n]) / mask.size}
            for n in np.argsort(-counts, kind="stable")[: self.top]
        ]


Finder = Classes | Detections | Segments


def plain_values(values: Array) -> list[Any]:
    """Return a flat list that JSON can hold: NaN and infinities are None."""
    values = values.ravel()
    if values.dtype.kind in "OS":
        return [value.decode(errors="backslashreplace") for value in values.tolist()]
    if values.dtype.kind == "c":
        values = values.view(values.real.dtype)
    finite = np.isfinite(values)
    return list((values if finite.all() else np.where(finite, values.astype(object), np.array(None))).tolist())
