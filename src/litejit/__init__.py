"""A TensorFlow Lite (LiteRT) runtime that compiles each model to machine code."""
