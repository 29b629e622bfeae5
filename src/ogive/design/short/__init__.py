"""Short forms: choosing the items that keep the most of a test's precision."""
