"""Runs models: chooses what to compile and when, and owns the memory."""

from litejit.runtime.engine import Engine
from litejit.runtime.runner import Runner

__all__ = ["Engine", "Runner"]
