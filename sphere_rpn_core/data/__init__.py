"""Labelled data: folders, ScanNet and generated rooms."""
