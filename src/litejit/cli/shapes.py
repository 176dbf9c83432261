"""Shapes on the command line. `--input_layer` and `--input_layer_shape` are spelt as in LiteRT's benchmark_model."""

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


def parse_shape(text: str, flag: str) -> tuple[int, ...]:
    """An empty text is a scalar's shape."""
    extents = text.split(",") if text else []
    if not all(extent.strip().isdecimal() and int(extent) < 1 << 31 for extent in extents):
        raise typer.BadParameter(f"'{text}' is not like 1,224,224,3", param_hint=flag)
    return tuple(map(int, extents))


def resized_inputs(model: LoadedModel, names: str | None, shapes: str | None) -> list[Tensor]:
    """Without names, the shapes are for the inputs in order."""
    tensors = list(model.inputs)
    sizes = [parse_shape(shape, "--input_layer_shape") for shape in shapes.split(":")] if shapes else []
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
