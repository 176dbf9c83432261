"""The arguments and flags that several commands share."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer


def _numbers(text: str) -> tuple[float, ...]:
    mistake = typer.BadParameter(f"'{text}' is not a number, or numbers with commas between")
    try:
        numbers = tuple(map(float, text.split(",")))
    except ValueError as error:
        raise mistake from error
    if not all(map(math.isfinite, numbers)):
        raise mistake
    return numbers


ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A .tflite file.")]
InputPaths = Annotated[
    list[str] | None,
    typer.Argument(metavar="INPUT", help="A picture, sound or .npy file for each input, in order, or one .npz file."),
]
Threads = Annotated[int, typer.Option("--num_threads", min=1, help="Threads to run on.")]
Json = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
Labels = Annotated[Path | None, typer.Option(metavar="FILE", help="Names of the classes, if the model has none.")]
Top = Annotated[int | None, typer.Option(min=1, help="The most classes, objects or segments to give.")]
Threshold = Annotated[float, typer.Option(help="The lowest score of a detected object.")]
Raw = Annotated[bool, typer.Option("--raw", help="Give the outputs' values, not classes, objects or segments.")]
Mean = Annotated[
    Sequence[float] | None,
    typer.Option(metavar="N[,N,N]", parser=_numbers, help="Subtract this from pixels, which run from 0 to 255."),
]
Std = Annotated[Sequence[float] | None, typer.Option(metavar="N[,N,N]", parser=_numbers, help="Then divide by this.")]
SampleRate = Annotated[int | None, typer.Option("--sample_rate", metavar="HZ", min=1, help="The model's sample rate.")]
Window = Annotated[float | None, typer.Option(metavar="SECONDS", help="A window's length, if the model takes any.")]
Hop = Annotated[float | None, typer.Option(metavar="SECONDS", help="From one window's start to the next one's.")]
