"""Lists the commands and turns a failure into one line and an exit status."""

import sys
from collections.abc import Sequence

import typer

from litejit.cli.batch import batch
from litejit.cli.benchmark import benchmark, plain_switches
from litejit.cli.cache import cache
from litejit.cli.compare import compare
from litejit.cli.compile import compile_model
from litejit.cli.demo import demo
from litejit.cli.exec import CONTEXT_SETTINGS, exec_script
from litejit.cli.inspect import inspect
from litejit.cli.run import run
from litejit.cli.terminal import print_error

app = typer.Typer(
    help="Run TensorFlow Lite (LiteRT) models as compiled machine code.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run, batch, benchmark, inspect, compare, cache, demo):
    app.command()(command)
app.command("compile")(compile_model)
app.command("exec", context_settings=CONTEXT_SETTINGS)(exec_script)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return the exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] == "benchmark":
        arguments = plain_switches(arguments)
    try:
        return app(arguments or ["--help"], prog_name="litejit", standalone_mode=False) or 0
    except typer.TyperException as error:
        print_error(error.format_message())
        return error.exit_code
    except OSError as error:
        print_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, RuntimeError, MemoryError, ImportError) as error:
        print_error(str(error) or type(error).__name__)
    return 1
