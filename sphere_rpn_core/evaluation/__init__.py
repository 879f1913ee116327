"""Scores of detections against ground truth, and benchmarks."""
