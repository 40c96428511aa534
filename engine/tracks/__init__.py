"""Reads GPS tracks, as devices and programs save them."""
