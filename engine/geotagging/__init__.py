"""Geotagging a folder: evidence from pictures and from time, and the report."""
