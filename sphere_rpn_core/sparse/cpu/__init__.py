"""The Numba kernels of the `numba` engine."""
