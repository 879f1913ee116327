"""Measurements that are too long or too noisy for tests. Run one as: scripts/run python -m benchmarks.node"""
