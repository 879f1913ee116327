"""The lasting map of objects."""
