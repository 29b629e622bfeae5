"""Skills that are mastered or not: the DINA model."""
