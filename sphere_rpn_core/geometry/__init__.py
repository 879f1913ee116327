"""Rigid transforms, boxes, spheres, voxel downsampling and range images."""
