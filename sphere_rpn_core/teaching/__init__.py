"""Training what reads the picture: its head, and new classes from a few frames."""
