"""Planning a sample size: simulated samples, their fits, and the information to expect."""
