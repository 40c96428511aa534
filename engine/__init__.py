"""Tells where a photo was taken by matching it against a library of geotagged photos."""
