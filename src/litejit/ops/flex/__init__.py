"""TensorFlow operators that a conversion left in the model, run without TensorFlow."""
