"""Running the generated Verilog under cocotb. `Driver` and `Scoreboard` serve your own benches.

They are imported when first used, since most of this package runs outside the simulator.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from voltloom.cosim.driver import Driver as Driver
    from voltloom.cosim.mismatch import MismatchError as MismatchError
    from voltloom.cosim.scoreboard import Scoreboard as Scoreboard

_HOMES = {"Driver": "driver", "MismatchError": "mismatch", "Scoreboard": "scoreboard"}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
