"""Operators that carry a state from step to step, and in variable tensors from call to call."""
