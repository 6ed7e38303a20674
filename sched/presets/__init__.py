"""Machine descriptions that are known by name."""
