"""Writes estimates beside photos, and takes them back."""
