"""Telling the user what a reader assumed, or read only approximately."""

from __future__ import annotations

import logging

from voltloom.program.errors import Place


def warn(remark: str, place: Place | None) -> None:
    """One line on standard error, unless the application routes the `voltloom` logger elsewhere."""
    logging.getLogger("voltloom").warning("%swarning: %s", f"{place}: " if place else "", remark)
