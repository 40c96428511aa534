"""Measurements of placeprint. Not part of the installed package."""
