"""Operators that combine elements along axes, in windows or by segment."""
