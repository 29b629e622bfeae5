"""The five assumptions of a model. Each has a file whose `judge` turns statistics into a finding."""
