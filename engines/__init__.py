"""Running a step program in software."""
