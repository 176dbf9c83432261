"""Describes a model's outputs: a summary of each, and the top classes of those that hold scores."""

from collections.abc import Sequence

import numpy as np

from litejit.cli.labels import Labels
from litejit.cli.tensors import Array, Tensor
from litejit.cli.terminal import format_shape, print_line, print_table

_MOST_VALUES_SHOWN = 8
_INDENT = "  "


def print_outputs(outputs: Sequence[tuple[Tensor, Array]], labels: Labels | None, top: int) -> None:
    """Scores are each vector that matches the labels or, without labels, a model's only output if it is a vector."""
    class_counts = [_count_classes(tensor, values) for tensor, values in outputs]
    if labels and labels.class_count not in class_counts:
        counts = " or ".join(str(count) for count in dict.fromkeys(class_counts) if count)
        found = f"the model scores {counts} classes" if counts else "no output is a vector of scores"
        raise ValueError(f"{labels.path}: has labels for {labels.class_count} classes, but {found}")
    for (tensor, values), class_count in zip(outputs, class_counts, strict=True):
        print_line(f"{tensor.name}: {tensor.type_name} {format_shape(values.shape)}")
        holds_scores = (class_count == labels.class_count) if labels else (class_count > 0 and len(outputs) == 1)
        if holds_scores:
            _print_classes(top_classes(tensor, values, top), labels)
        else:
            print_line(_INDENT + _summarise(tensor.to_real(values)))


def top_classes(tensor: Tensor, values: Array, count: int) -> list[tuple[int, float]]:
    """Return the best classes with their scores. Of equal scores, the lower class comes first."""
    scores = tensor.to_real(values).astype(np.float64).ravel()
    return [(int(index), float(scores[index])) for index in np.argsort(-scores, kind="stable")[:count]]


def _count_classes(tensor: Tensor, values: Array) -> int:
    """Return 0 unless the output could be a vector of scores."""
    could_be_scores = tensor.dtype.kind == "f" or tensor.is_quantised or tensor.is_8_bit
    return values.size if could_be_scores and values.size > 1 and values.size in values.shape else 0


def _print_classes(classes: Sequence[tuple[int, float]], labels: Labels | None) -> None:
    names = labels.names if labels else {}
    rows = [(f"{score:.4f}", f"class {index}", names.get(index, "")) for index, score in classes]
    print_table(rows, "><<", _INDENT)


def _summarise(values: Array) -> str:
    if values.size == 0:
        return "empty"
    if values.size > _MOST_VALUES_SHOWN and values.dtype.kind in "iuf":
        statistics = {"min": values.min(), "mean": values.mean(dtype=np.float64), "max": values.max()}
        return ", ".join(f"{name} {_format_value(value.item())}" for name, value in statistics.items())
    shown = ", ".join(map(_format_value, values.ravel()[:_MOST_VALUES_SHOWN].tolist()))
    return shown + (", ..." if values.size > _MOST_VALUES_SHOWN else "")


def _format_value(value: object) -> str:
    if isinstance(value, bytes):
        return repr(value.decode(errors="replace"))
    return f"{value:.6g}" if isinstance(value, float) else str(value)
