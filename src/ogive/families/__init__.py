"""Item families: log probabilities and their derivatives. A family never sees data."""
