"""From pictures to features: the extractors and their models."""
