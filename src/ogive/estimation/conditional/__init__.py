"""One trait whose mean depends on covariates and on a random effect of the cluster."""
