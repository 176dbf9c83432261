"""Turns generated code into machine code, keeps it, and runs it."""

from litejit.native.cpu import Cpu, available_targets, chosen_cpu

__all__ = ["Cpu", "available_targets", "chosen_cpu"]
