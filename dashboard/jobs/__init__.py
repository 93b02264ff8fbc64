"""From a click to a process that computes a result."""
