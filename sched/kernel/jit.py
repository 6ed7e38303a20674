"""Compiling the search to machine code, once."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable

from voltloom.sched.machine import DRAIN_CYCLES, OVERWRITE_LEAD, STORE_LATENCY


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that only compiled code calls. It cannot allocate, so counts no references."""
    register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function)
    return function


def entry[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that Python calls.

    Numba caches it beside this package or, if that is read-only, in the user's cache folder. It
    would not notice a change to another file that the function draws on, so the cache's name
    carries a hash of them all.
    """
    digest = hashlib.sha256(repr((DRAIN_CYCLES, OVERWRITE_LEAD, STORE_LATENCY)).encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    function.__qualname__ += f"_{digest.hexdigest()[:16]}"
    try:
        return cast("Function", numba.njit(cache=True, no_cfunc_wrapper=True)(function))
    except RuntimeError:  # no folder is writable
        return cast("Function", numba.njit(no_cfunc_wrapper=True)(function))
