"""`litejit run`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from litejit.cli.arrays import write_npz
from litejit.cli.inputs import read_inputs
from litejit.cli.labels import read_labels
from litejit.cli.loaded_model import LoadedModel, ModelArgument, ThreadsOption
from litejit.cli.outputs import print_outputs
from litejit.cli.pictures import Normalisation


def run(
    model_path: ModelArgument,
    input_paths: Annotated[
        list[Path] | None, typer.Argument(metavar="INPUT", help="A picture or .npy file for each input, in order.")
    ] = None,
    labels_path: Annotated[
        Path | None, typer.Option("--labels", metavar="FILE", help="Names of the classes, one a line.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Classes to show.")] = 5,
    mean: Annotated[
        str | None, typer.Option(metavar="N[,N,N]", help="Subtract this from pixels, which run from 0 to 255.")
    ] = None,
    std: Annotated[str | None, typer.Option(metavar="N[,N,N]", help="Then divide them by this.")] = None,
    output_path: Annotated[
        Path | None, typer.Option("--output", metavar="FILE.npz", help="Save the outputs here.")
    ] = None,
    num_threads: ThreadsOption = 1,
) -> None:
    """Run a model once and show its outputs."""
    if output_path and output_path.suffix.lower() != ".npz":
        raise typer.BadParameter(f"{output_path} does not end in .npz", param_hint="--output")
    normalisation = _parse_normalisation(mean, std)
    labels = read_labels(labels_path) if labels_path else None
    model = LoadedModel(model_path, num_threads)
    model.feed(read_inputs(input_paths or [], model.inputs, normalisation))
    model.interpreter.invoke()
    outputs = model.read_outputs()
    print_outputs(outputs, labels, top)
    if output_path:
        write_npz(output_path, outputs)


def _parse_normalisation(mean: str | None, std: str | None) -> Normalisation | None:
    if mean is None and std is None:
        return None
    normalisation = Normalisation(
        mean=(0,) if mean is None else _parse_numbers(mean, "--mean"),
        std=(1,) if std is None else _parse_numbers(std, "--std"),
    )
    if 0 in normalisation.std:
        raise typer.BadParameter("cannot divide by 0", param_hint="--std")
    return normalisation


def _parse_numbers(text: str, flag: str) -> tuple[float, ...]:
    mistake = typer.BadParameter(f"'{text}' is not a number, or numbers with commas between", param_hint=flag)
    try:
        numbers = tuple(map(float, text.split(",")))
    except ValueError as error:
        raise mistake from error
    if not all(map(math.isfinite, numbers)):
        raise mistake
    return numbers
