"""Labelled data: dataset folders and ScanNet."""
