"""How many traits the items measure: latent correlations and parallel analysis."""
