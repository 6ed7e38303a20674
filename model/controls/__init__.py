"""Control blocks."""
