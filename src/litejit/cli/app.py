"""Lists the commands and turns a failure into one line and an exit status."""

import sys
from collections.abc import Sequence

import typer

from litejit.cli.benchmark import benchmark
from litejit.cli.demo import demo
from litejit.cli.run import run
from litejit.cli.terminal import print_error

app = typer.Typer(
    help="Run TensorFlow Lite (LiteRT) models as compiled machine code.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run, benchmark, demo):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return the exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return app(arguments or ["--help"], prog_name="litejit", standalone_mode=False) or 0
    except typer.TyperException as error:
        print_error(error.format_message())
        return error.exit_code
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, RuntimeError, MemoryError) as error:
        print_error(str(error) or type(error).__name__)
    return 1
