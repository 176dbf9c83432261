"""Prints what one run of a model gave."""

from collections.abc import Sequence

import numpy as np

from litejit.cli.terminal import print_line, print_table
from litejit.media.findings import Finding
from litejit.media.outputs import OutputReader
from litejit.media.tensors import Array, format_shape

_MOST_VALUES_SHOWN = 8
_INDENT = "  "


def print_outputs(reader: OutputReader, outputs: Sequence[Array]) -> None:
    finder = reader.finder
    for position, (tensor, values) in enumerate(zip(reader.tensors, outputs, strict=True)):
        heading = f"{tensor.name}: {tensor.type_name} {format_shape(values.shape)}"
        if position in reader.others:
            print_line(heading)
            print_line(_INDENT + _summarise(tensor.to_real(values)))
        elif finder and position == finder.positions[0]:
            findings = finder.find(outputs)
            print_line(f"{len(findings)} object(s)" if finder.key == "detections" else heading)
            print_table(list(map(_columns, findings)), "><<<", _INDENT)


def _columns(finding: Finding) -> tuple[str, ...]:
    score, box = finding.get("score"), finding.get("box")
    amount = f"{finding['share']:.1%}" if "share" in finding else "-" if score is None else f"{score:.4f}"
    sides = "left {:.2f}, top {:.2f}, right {:.2f}, bottom {:.2f}".format(*box) if box else ""
    return amount, f"class {finding['class']}", finding["label"] or "", sides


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
