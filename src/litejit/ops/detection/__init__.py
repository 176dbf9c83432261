"""Operators that choose among overlapping boxes."""
