"""The frozen model: what it implies, and how it is built and saved. It holds no responses."""
