"""Responses too large for memory, in parts on disk or on a cluster."""
