"""From the observed information to the standard errors that are reported."""
