"""Turns generated code into machine code, and runs it."""


def available_targets() -> list[str]:
    return ["numpy"]
