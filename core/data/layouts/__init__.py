"""Layouts of the user's files: which image belongs to which row, run or event. Each is read into a `Design`."""
