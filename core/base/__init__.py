"""What every stage uses: array types, errors, notes, progress, limits and workers."""
