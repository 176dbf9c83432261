"""The model that a command is given."""

from pathlib import Path
from typing import Annotated

import typer

from litejit.cli.progress import waiting
from litejit.media.loaded_model import LoadedModel

ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A .tflite file.")]
ThreadsOption = Annotated[int, typer.Option("--num_threads", min=1, help="Threads to run on.")]


class ShownModel(LoadedModel):
    """Shows progress while a long compile lasts."""

    def _allocate(self) -> None:
        with waiting("Compiling"):
            super()._allocate()
