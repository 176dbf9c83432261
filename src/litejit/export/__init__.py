"""Writes a model as an object file and a C header, which need no Python, LLVM or library to run."""

from litejit.export.model import Exported, export_model

__all__ = ["Exported", "export_model"]
