"""The pass over the data, and the quicker routes that give the same counts."""
