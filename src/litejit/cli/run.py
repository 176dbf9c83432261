"""`litejit run`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from litejit.cli import flags
from litejit.cli.outputs import print_outputs
from litejit.cli.progress import ModelWithProgress
from litejit.cli.terminal import print_json, print_line
from litejit.media.arrays import write_npz
from litejit.media.drawing import draw
from litejit.media.inputs import InputReader, kind_of
from litejit.media.labels import read_labels
from litejit.media.options import Options
from litejit.media.outputs import OutputReader


def run(
    model_path: flags.ModelPath,
    input_paths: flags.InputPaths = None,
    labels: flags.Labels = None,
    top: flags.Top = None,
    threshold: flags.Threshold = Options.threshold,
    raw: flags.Raw = False,
    mean: flags.Mean = None,
    std: flags.Std = None,
    sample_rate: flags.SampleRate = None,
    window: flags.Window = None,
    hop: flags.Hop = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE.npz", help="Save the outputs here.")] = None,
    drawing: Annotated[
        Path | None, typer.Option("--draw", metavar="PICTURE", help="Save the input with its objects or mask drawn.")
    ] = None,
    num_threads: flags.Threads = 1,
    as_json: flags.Json = False,
) -> None:
    """Run a model on one input and show its outputs."""
    paths = input_paths or []
    pictures = [path for path in paths if kind_of(path) in ("picture", None)]
    if output and output.suffix.lower() != ".npz":
        raise typer.BadParameter(f"{output} does not end in .npz", param_hint="--output")
    if drawing and kind_of(str(drawing)) != "picture":
        raise typer.BadParameter(f"{drawing} does not end in a picture's suffix, such as .png", param_hint="--draw")
    if drawing and not pictures:
        raise typer.BadParameter("no input is a picture", param_hint="--draw")
    for target in filter(None, (output, drawing)):
        if target.exists() and any(map(target.samefile, paths)):
            raise ValueError(f"{target} is an input, and would be overwritten")
    options = Options(read_labels(labels) if labels else None, top, threshold, raw, mean, std, sample_rate, window, hop)
    model, reader, saved = ModelWithProgress(model_path, num_threads), None, []
    for place, arrays in InputReader(model, options).read_files(paths):
        outputs = model.run(arrays)
        reader = reader or OutputReader(model, options, wants_mask=drawing is not None)
        if drawing:
            draw(pictures[0], str(drawing), reader.finder, outputs)
        if output:
            saved.append(outputs)
        if as_json:
            print_json({**place, **reader.read(outputs)})
        else:
            if place:
                print_line(f"{place['start']:.3f} s to {place['end']:.3f} s")
            print_outputs(reader, outputs)
    if output:
        stacks = [np.stack(windows) for windows in zip(*saved, strict=True)] if len(saved) > 1 else saved[0]
        write_npz(output, model.outputs, stacks)
