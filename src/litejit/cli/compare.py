"""`litejit compare`."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
import typer

from litejit.cli import flags
from litejit.cli.litert import blaming_litert, open_in_litert
from litejit.cli.progress import ModelWithProgress
from litejit.cli.shapes import InputLayer, InputLayerShape, resized_inputs
from litejit.cli.terminal import print_json, print_line
from litejit.media.inputs import InputReader, make_up_inputs
from litejit.media.options import Options
from litejit.media.tensors import Array, format_shape

TENSORS_DIFFER = 3
_SMALLEST_SCALE = 1e-2
"""Floats that are all smaller than this are held to the tolerance of floats of this size."""


def compare(
    model_path: flags.ModelPath,
    input_paths: flags.InputPaths = None,
    tolerance: Annotated[
        float, typer.Option(min=0, help="The share of a float tensor's largest value by which it may differ.")
    ] = 1e-4,
    mean: flags.Mean = None,
    std: flags.Std = None,
    sample_rate: flags.SampleRate = None,
    input_layer: InputLayer = None,
    input_layer_shape: InputLayerShape = None,
    as_json: flags.Json = False,
) -> None:
    """Check a model against LiteRT's reference kernels, and name the first tensor that differs."""
    model = ModelWithProgress(model_path)
    if input_paths and input_layer_shape:
        raise typer.BadParameter("the input files have shapes of their own", param_hint="--input_layer_shape")
    if input_paths:
        reader = InputReader(model, Options(mean=mean, std=std, sample_rate=sample_rate))
        arrays = next(reader.read_files(input_paths)).arrays
    else:
        arrays = make_up_inputs(resized_inputs(model, input_layer, input_layer_shape))
    peer = open_in_litert(model.content, arrays, "BUILTIN_REF", experimental_preserve_all_tensors=True)
    # Keeping every tensor prevents fusion, so the outputs come from a model compiled as usual.
    unfused = ModelWithProgress(model.content, experimental_preserve_all_tensors=True)
    model.run(arrays)
    unfused.run(arrays)
    with blaming_litert():
        peer.invoke()

    main = model.file.subgraphs[0]
    makers = {index: f"{node.name} (node {n})" for n, node in enumerate(main.operators) for index in node.outputs}
    inner = [index for index in makers if main.tensors[index].type not in ("RESOURCE", "VARIANT")]
    inner = [index for index in inner if _get(peer, index) is not None]

    def differences(ours: ModelWithProgress, indices: Iterable[int]) -> list[dict[str, Any]]:
        gaps = ((i, _difference(np.asarray(ours.interpreter.get_tensor(i)), _get(peer, i), tolerance)) for i in indices)
        return [
            {"index": i, "name": main.tensors[i].name, "operator": makers.get(i), "how": gap} for i, gap in gaps if gap
        ]

    in_outputs = differences(model, main.outputs)
    first = next(iter(differences(unfused, inner) + in_outputs), None)
    count = len({*inner, *main.outputs})
    if as_json:
        print_json({"tensors": count, "outputs_agree": not in_outputs, "first_difference": first})
    elif first:
        print_line(f"First difference: tensor {first['index']} '{first['name']}', from {first['operator']}")
        print_line(f"  {first['how']}")
        print_line(f"{len(in_outputs)} of {len(main.outputs)} output(s) differ.")
    else:
        print_line(f"All {count} tensors agree with LiteRT's reference kernels.")
    if first:
        raise typer.Exit(TENSORS_DIFFER)


def _get(peer: Any, index: int) -> Array | None:
    """LiteRT has no value for an empty tensor, or for a result of a loop that nothing reads."""
    try:
        return np.asarray(peer.get_tensor(index))
    except ValueError:
        return None


def _difference(ours: Array, theirs: Array | None, tolerance: float) -> str | None:
    if theirs is None:
        return "LiteRT gives no value" if ours.size else None
    if ours.shape != theirs.shape:
        return f"has shape {format_shape(ours.shape)}, but {format_shape(theirs.shape)} in LiteRT"
    differs = np.asarray(ours != theirs)
    if theirs.dtype.kind in "fc":
        largest = float(np.abs(theirs[np.isfinite(theirs)]).max(initial=_SMALLEST_SCALE))
        allowed = max(tolerance, 4 * float(np.finfo(theirs.dtype).eps) if tolerance else 0) * largest
        differs = ~np.isclose(ours, theirs, rtol=0, atol=allowed, equal_nan=True)
    if not differs.any():
        return None
    at = np.unravel_index(differs.argmax(), ours.shape)
    place = format_shape(list(map(int, at)))
    return f"{differs.sum()} of {ours.size} values differ; at {place} it is {ours[at]!s}, but {theirs[at]!s} in LiteRT"
