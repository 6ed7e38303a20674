"""A hand-written step program: a tank that drains, and a pump that fills it."""

from voltloom import Builder
from voltloom.program import clamp

step = Builder()
level = step.state("level", output=True)
level.next = clamp(level + 0.1 * (step.input("pump") - 0.5 * level), 0.0, 1.5)
program = step.build()
