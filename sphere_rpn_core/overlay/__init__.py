"""Draws detections over the picture of their view."""
