"""Scoring, verification, votes and confidence, composed into the methods."""
