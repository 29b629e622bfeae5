"""A first look at scored answers, before any model is fitted."""
