"""Sparse voxel grids, and the engines that compute on them."""
