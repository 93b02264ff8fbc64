"""Each kind of input: how its files are recognised, and how they become the columns of X."""
