"""Many files together: which image belongs to which row, run or event. The outcome is a `Design`."""
