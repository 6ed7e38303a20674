"""Breakers and fault points, which can be set in any combination while a grid runs."""

from voltloom.model.grid.switchgear.breaker import Breaker, BreakerOptions
from voltloom.model.grid.switchgear.events import Event
from voltloom.model.grid.switchgear.fault import FaultPoint, PointOnWave

__all__ = ["Breaker", "BreakerOptions", "Event", "FaultPoint", "PointOnWave"]
