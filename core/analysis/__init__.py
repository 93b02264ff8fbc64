"""One analysis in memory: every method over all folds, with its evidence."""
