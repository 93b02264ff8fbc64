"""Computing for Regionlens: files → data set → folds → fitted models → readouts → result folder."""

__version__ = "0.3.0"
