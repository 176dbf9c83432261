"""Turns a graph into a plan: a flat list of fused steps over memory that is laid out in advance."""
