"""Fitting the MNI template to scans in native space."""
