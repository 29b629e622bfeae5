"""The one EM loop, the parameters that it moves, and what speeds or steadies it."""
