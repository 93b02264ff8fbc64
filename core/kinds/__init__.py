"""The kinds of result: for each, what computes it, its summary, and its words."""
