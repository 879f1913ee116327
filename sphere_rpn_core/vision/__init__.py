"""The picture of a view, and what an image model sees in it."""
