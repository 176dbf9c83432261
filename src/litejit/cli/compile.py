"""`litejit compile`."""

from pathlib import Path
from typing import Annotated

import typer

from litejit.cli import flags
from litejit.cli.shapes import parse_shape
from litejit.cli.terminal import print_line


def compile_model(
    model_path: flags.ModelPath,
    folder: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write into.")],
    target: Annotated[
        str | None,
        typer.Option(help="generic, avx2, avx2-vnni, avx512, neon, neon-dotprod or neon-i8mm. [default: the best]"),
    ] = None,
    system: Annotated[str | None, typer.Option(help="linux, macos or windows. [default: this one]")] = None,
    name: Annotated[str | None, typer.Option(help="Names the files and C functions. [default: the model's]")] = None,
    signature: Annotated[str | None, typer.Option(help="A signature to export instead of the main graph.")] = None,
    input_shapes: Annotated[
        list[str] | None, typer.Option("--input_shape", metavar="1,224,224,3", help="Repeat it for each input.")
    ] = None,
) -> None:
    """Write a model as an object file and a C header, which run without Python."""
    from litejit.export import export_model

    shapes = [parse_shape(text, "--input_shape") for text in input_shapes] if input_shapes else None
    exported = export_model(
        model_path, folder, target=target, system=system, name=name, signature=signature, input_shapes=shapes
    )
    print_line(f"{exported.object_file}: {exported.object_file.stat().st_size:,} bytes for {exported.target}")
    print_line(f"{exported.header}: needs an arena of {exported.arena_bytes:,} bytes")
