"""Control blocks: plain functions of signals, for processes and hand-written programs.

A block keeps its states in its input's builder, which must know `step_s`. It starts in the steady
state of its input's value at t = 0.

>>> from voltloom.program import Builder
>>> step = Builder(step_s=1e-3)
>>> error = step.input("error", 0.02)
>>> field = lag(50.0 * lead_lag(error, 1.0, 10.0), 0.1, limits=(0.0, 5.0))
>>> step.initial_value(field)
1.0
"""

from voltloom.model.controls.dynamic import (
    Feedback,
    delay,
    integrator,
    lag,
    lead_lag,
    prompt_gain,
    proportional_integral,
    rate_limit,
    second_order,
    washout,
)
from voltloom.model.controls.nonlinear import Limits, Saturation, dead_band, limit, magnitude
from voltloom.model.controls.states import initial_of, new_state, step_of

__all__ = [
    "Feedback",
    "Limits",
    "Saturation",
    "dead_band",
    "delay",
    "initial_of",
    "integrator",
    "lag",
    "lead_lag",
    "limit",
    "magnitude",
    "new_state",
    "prompt_gain",
    "proportional_integral",
    "rate_limit",
    "second_order",
    "step_of",
    "washout",
]
