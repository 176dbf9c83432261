"""Subgraph calls, variables and tables."""
