"""Evidence: intervals, permutations and the region test."""

LEVEL = 0.05  # of every test
