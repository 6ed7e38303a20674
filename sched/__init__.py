"""The machine, its instruction set, and the scheduler that turns a program into an image."""
