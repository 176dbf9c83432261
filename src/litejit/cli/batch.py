"""`litejit batch`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from litejit.cli import flags
from litejit.cli.progress import counting
from litejit.cli.terminal import print_error, print_json, print_line
from litejit.media.options import Options

SOME_INPUTS_FAILED = 3


def batch(
    model_path: flags.ModelPath,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUTS", help="Files, folders and quoted globs.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="A .jsonl, .csv or .parquet file.")],
    labels: flags.Labels = None,
    top: flags.Top = None,
    threshold: flags.Threshold = Options.threshold,
    raw: flags.Raw = False,
    mean: flags.Mean = None,
    std: flags.Std = None,
    sample_rate: flags.SampleRate = None,
    window: flags.Window = None,
    hop: flags.Hop = None,
    columns: Annotated[
        list[str] | None, typer.Option("--column", metavar="NAME", help="A Parquet column to read. Repeat for more.")
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes to use, by default one for each core.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster, or on 'local'.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output of another run.")] = False,
    as_json: flags.Json = False,
) -> None:
    """Score a data set, and write a row for each input. Run it again to resume."""
    from litejit.batch import score

    with counting("Scoring") as progress:
        summary = score(
            model_path, inputs, output, workers=workers, ray=ray, overwrite=overwrite, columns=columns or (),
            progress=progress, labels=labels, top=top, threshold=threshold, raw=raw, mean=mean, std=std,
            sample_rate=sample_rate, window=window, hop=hop,
        )  # fmt: skip
    if as_json:
        print_json(dataclasses.asdict(summary))
    else:
        notes = {
            "with an error": summary.errors,
            "input(s) resumed": summary.resumed,
            "file(s) skipped": summary.skipped,
        }
        print_line(f"{output}: {summary.rows} row(s)" + "".join(f", {n} {note}" for note, n in notes.items() if n))
    if summary.errors:
        print_error(f"{summary.errors} row(s) have an error; the first is {summary.first_error}")
        raise typer.Exit(SOME_INPUTS_FAILED)
