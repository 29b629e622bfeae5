"""Groups and forms: invariance, differential item functioning, linking and equating."""
