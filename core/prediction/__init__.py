"""Predicting new samples: with a model that was saved, with one refitted without them, or with a weight map."""
