"""`--input_layer` and `--input_layer_shape`, spelt as in LiteRT's benchmark_model."""

import dataclasses
from typing import Annotated

import typer

from litejit.media.loaded_model import LoadedModel
from litejit.media.tensors import Tensor

InputLayer = Annotated[
    str | None, typer.Option("--input_layer", metavar="NAME,NAME", help="The inputs that the shapes are for.")
]
InputLayerShape = Annotated[
    str | None, typer.Option("--input_layer_shape", metavar="1,8:1,4", help="Shapes of inputs, with colons between.")
]


def resized_inputs(model: LoadedModel, names: str | None, shapes: str | None) -> list[Tensor]:
    """Without names, the shapes are for the inputs in order."""
    tensors = list(model.inputs)
    try:
        sizes = [tuple(map(int, shape.split(","))) for shape in shapes.split(":")] if shapes else []
    except ValueError:
        sizes = [(-1,)]
    if not all(0 <= size < 1 << 31 for shape in sizes for size in shape):
        raise typer.BadParameter(f"'{shapes}' is not like 1,224,224,3 or 1,8:1,4", param_hint="--input_layer_shape")
    positions = [_position(model, name) for name in names.split(",")] if names else range(len(tensors) if sizes else 0)
    if len(sizes) != len(positions):
        raise typer.BadParameter(
            f"{len(sizes)} shape(s) for {len(positions)} input(s)", param_hint="--input_layer_shape"
        )
    for position, shape in zip(positions, sizes, strict=True):
        tensors[position] = dataclasses.replace(tensors[position], shape=shape)
    return tensors


def _position(model: LoadedModel, name: str) -> int:
    for position, names in enumerate(model.input_names):
        if name in names:
            return position
    known = ", ".join(f"'{tensor.name}'" for tensor in model.inputs)
    raise typer.BadParameter(f"the model has no input '{name}', only {known}", param_hint="--input_layer")
