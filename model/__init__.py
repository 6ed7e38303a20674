"""Circuits: components, readers, equations and the methods that turn them into programs."""
