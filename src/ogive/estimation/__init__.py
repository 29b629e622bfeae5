"""Marginal maximum likelihood: the pass over the data, the EM loop and standard errors."""
