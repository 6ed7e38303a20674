"""Telling the user what a reader assumed, or read only approximately."""

import logging

from voltloom.program.errors import Place


def warn(remark: str, place: Place | None) -> None:
    """Of something that may make the result differ from what the user expects."""
    _say("warning", remark, place)


def note(remark: str, place: Place | None) -> None:
    """Of a value that the user's files do not give, and what was taken for it."""
    _say("note", remark, place)


def _say(kind: str, remark: str, place: Place | None) -> None:
    """One line on standard error, unless the application routes the `voltloom` logger elsewhere."""
    logging.getLogger("voltloom").warning("%s%s: %s", f"{place}: " if place else "", kind, remark)
