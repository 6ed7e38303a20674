"""Cases that run by name."""
