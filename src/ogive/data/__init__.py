"""Responses: reading them, coding them and screening them."""
