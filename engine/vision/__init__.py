"""Pure functions on arrays. Nothing here knows of files or SQL."""
