"""From features to packed postings and codes. Pure functions on arrays."""
