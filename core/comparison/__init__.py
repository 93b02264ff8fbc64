"""Two contrasts set against each other: where they differ, and where they share a pattern."""
