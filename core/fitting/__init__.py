"""Folds, the data as each fold sees them, and cross-validation of any model."""
