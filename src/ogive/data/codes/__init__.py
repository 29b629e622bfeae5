"""From what the cells say to scores."""
