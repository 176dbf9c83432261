"""The kernels, each written once for all targets."""
