"""All SQL: the catalogue, the index and its upkeep, and the candidate joins."""
