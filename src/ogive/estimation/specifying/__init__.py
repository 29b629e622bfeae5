"""From what the user asks for to items, constraints, priors and starting values."""
