"""The Triton kernels of the `triton` engine."""
