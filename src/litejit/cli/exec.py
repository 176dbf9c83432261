"""`litejit exec`."""

import os
import runpy
import sys
from typing import Annotated

import typer

CONTEXT_SETTINGS = {"allow_interspersed_args": False}
"""Flags after the script's name are the script's."""


def exec_script(
    script: Annotated[str, typer.Argument(help="A Python script or, with -m, a module.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="The script's own arguments.")] = None,
    is_module: Annotated[bool, typer.Option("-m", help="Run a module, as `python -m` does.")] = False,
) -> None:
    """Run a Python program with litejit in place of LiteRT."""
    from litejit.compat.children import install_in_children
    from litejit.compat.imports import install

    if not is_module:
        os.stat(script)  # A missing script is the caller's mistake, and gets one line.
    sys.argv = [script, *(arguments or [])]
    sys.path.insert(0, os.getcwd() if is_module else os.path.dirname(os.path.realpath(script)))
    install()
    install_in_children()
    try:
        if is_module:
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(script, run_name="__main__")
    except Exception as error:
        # The program's failure is shown as Python shows it, without the frames that started it.
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        raise typer.Exit(1) from None
