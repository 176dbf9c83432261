"""The `litejit` command. Nothing else in the package imports this, typer or Pillow."""

from litejit.cli.app import main

__all__ = ["main"]
