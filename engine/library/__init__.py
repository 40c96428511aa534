"""The public face of a library, and the way in for photos."""
