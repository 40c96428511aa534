"""Measures a library's answers against known positions."""
