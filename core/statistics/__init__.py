"""Statistics that are computed for each region, beside the region test and the readouts."""
