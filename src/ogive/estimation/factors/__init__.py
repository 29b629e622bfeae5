"""Models of several factors: other integrators and densities for the one EM loop."""
