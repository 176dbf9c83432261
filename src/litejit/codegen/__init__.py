"""Writes a plan's kernels as LLVM text, in a small typed vector language."""
