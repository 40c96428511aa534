"""The parts of `fit_fusion`: the photos, the trials, the two fits and the tables."""
