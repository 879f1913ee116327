"""Furnished rooms, and the simulated sensors that look at them."""
