"""From a case to a step program and an image."""
