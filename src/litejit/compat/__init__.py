"""Lets programs written for LiteRT run unchanged: its other classes, and its module names."""
