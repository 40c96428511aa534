"""Progressive search: a photo's features are sent a level at a time, until the answer is confident."""
