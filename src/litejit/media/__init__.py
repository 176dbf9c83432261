"""Turns pictures, sounds and arrays into a model's inputs, and its outputs into classes, boxes and masks."""
