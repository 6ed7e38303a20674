"""The event-driven exponential solver."""
