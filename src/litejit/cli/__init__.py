"""The `litejit` command. Nothing else in the package imports this, typer or Rich."""

from litejit.cli.app import main

__all__ = ["main"]
