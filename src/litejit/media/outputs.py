"""Decides what kind of model this is, from its outputs, the operators that make them, and its labels."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from litejit.format import Operator, read_flexbuffer
from litejit.media.findings import Classes, Detections, Finder, Segments, plain_values
from litejit.media.labels import Labels, parse_labels
from litejit.media.loaded_model import LoadedModel
from litejit.media.metadata import read_packed_file
from litejit.media.options import Options
from litejit.media.tensors import Array, Tensor, distinct_names

_DEFAULT_TOP = 5
_KEEP_MEANING = {"CAST", "DEQUANTIZE", "QUANTIZE", "RESHAPE", "SQUEEZE"}
_MAKE_SCORES = {"SOFTMAX", "LOG_SOFTMAX", "LOGISTIC"}


class OutputReader:
    """Reads the outputs at the shapes that they have now. With `wants_mask`, any output that could be one is."""

    def __init__(self, model: LoadedModel, options: Options, wants_mask: bool = False) -> None:
        self._model, self._options, self.tensors = model, options, model.outputs
        self._makers = {index: node for node in model.file.subgraphs[0].operators for index in node.outputs}
        self._class_counts: list[int] = []
        self.finder = None if options.raw else self._detections() or self._classes() or self._segments(wants_mask)
        if options.labels and not (self.finder and self.finder.names):
            counts = " or ".join(map(str, dict.fromkeys(self._class_counts)))
            found = f"the model scores {counts} classes" if counts else "no output is a vector of scores"
            raise ValueError(
                f"{options.labels.source}: has labels for {options.labels.class_count} classes, but {found}"
            )
        explained = self.finder.positions if self.finder else ()
        self.others = {n: name for n, name in enumerate(distinct_names(self.tensors)) if n not in explained}
        """The position and name of each output that is given as values."""

    def read(self, outputs: Sequence[Array]) -> dict[str, Any]:
        result: dict[str, Any] = {self.finder.key: self.finder.find(outputs)} if self.finder else {}
        if self.others:
            result["outputs"] = {
                name: plain_values(self.tensors[n].to_real(outputs[n])) for n, name in self.others.items()
            }
        return result

    def _origin(self, tensor: Tensor) -> tuple[Operator | None, int]:
        """Return the operator that gives an output its meaning, and that operator's own output."""
        index = tensor.index
        for _ in self._makers:
            if (node := self._makers.get(index)) and node.name in _KEEP_MEANING and node.inputs:
                index = node.inputs[0]
            else:
                break
        return self._makers.get(index), index

    def _made_by(self, tensor: Tensor) -> str:
        node, _ = self._origin(tensor)
        return node.name if node else ""

    def _labels(self, position: int) -> Labels | None:
        if self._options.labels:
            return self._options.labels
        name = self._model.metadata[1][position].label_file
        with contextlib.suppress(ValueError):  # Without usable labels, classes are still shown by number.
            return parse_labels(name, read_packed_file(self._model.file, name) or b"")
        return None

    def _names(self, position: int, count: int) -> dict[int, str]:
        self._class_counts.append(count)
        labels = self._labels(position)
        return (labels.for_classes(count) if labels else None) or {}

    def _detections(self) -> Finder | None:
        origins = [self._origin(tensor) for tensor in self.tensors]
        positions = {index: position for position, (_, index) in enumerate(origins)}
        for node, _ in origins:
            if node and node.name == "TFLite_Detection_PostProcess" and positions.keys() >= set(node.outputs):
                order = tuple(positions[index] for index in node.outputs)
                settings = read_flexbuffer(node.custom_options)
                if settings.get("max_classes_per_detection", 1) != 1 and not settings.get("use_regular_nms"):
                    return None  # It gives several classes for each box.
                self._class_counts.append(count := settings.get("num_classes", 0))
                labels = next(filter(None, map(self._labels, order)), None)
                names = (labels.for_detector(count) if labels else None) or {}
                return Detections(order, names, self.tensors, self._options.top, self._options.threshold)
        return None

    def _classes(self) -> Finder | None:
        """The first vector that has labels or, failing that, that holds probabilities. An embedding is neither."""
        vectors = [
            (position, tensor, self._names(position, size))
            for position, tensor in enumerate(self.tensors)
            if _holds_reals(tensor) and (size := math.prod(tensor.shape)) > 1 and size in tensor.shape
            if -1 not in tensor.shape_signature[1:] or len(tensor.shape) < 3
        ]
        for position, tensor, names in sorted(vectors, key=lambda vector: not vector[2]):
            if names or (not self._options.labels and (self._options.top or self._made_by(tensor) in _MAKE_SCORES)):
                return Classes((position,), names, tensor, min(self._options.top or _DEFAULT_TOP, max(tensor.shape)))
        return None

    def _segments(self, wants_mask: bool) -> Finder | None:
        for position, tensor in enumerate(self.tensors):
            shape, axis = tensor.shape, None
            if len(shape) not in (3, 4) or shape[0] != 1:
                continue
            if len(shape) == 4 and _holds_reals(tensor) and self._made_by(tensor) != "ARG_MAX":
                axis = 1 if self._takes_planes() else 3
                names = self._names(position, shape[axis])
                if shape[axis] == 1:
                    names = {1: names[0]} if names else self._names(position, 2)
            elif tensor.dtype.kind in "iu" and shape[3:] in ((), (1,)):
                names = self._names_of_mask(position, tensor)
            else:
                continue
            if names or wants_mask or (axis is None and self._made_by(tensor) == "ARG_MAX"):
                return Segments((position,), names, tensor, axis, self._options.top, self._options.threshold)
        return None

    def _names_of_mask(self, position: int, tensor: Tensor) -> dict[int, str]:
        node, _ = self._origin(tensor)
        if node and node.name == "ARG_MAX":
            scores = self._model.file.subgraphs[0].tensors[node.inputs[0]].shape
            if len(scores) == 4:
                return self._names(position, scores[1 if self._takes_planes() else 3])
        labels = self._labels(position)
        return labels.names if labels else {}

    def _takes_planes(self) -> bool:
        """Whether the model's first input has its channels before its height and width."""
        shape = self._model.inputs[0].shape if self._model.inputs else ()
        return len(shape) == 4 and shape[1] <= 4 < shape[3]


def _holds_reals(tensor: Tensor) -> bool:
    return tensor.dtype.kind == "f" or tensor.is_quantised or tensor.is_8_bit
