"""The sections of a RAW file and the leading fields of their records, for each version.

Fields have the names in PSS/E's manual, but that every status is STAT, every first rating is RATE,
and a winding's fields bear no number. Those marked "-" are not used.
"""

from collections.abc import Mapping
from enum import Enum

OLD_VERSION = 23
VERSIONS = (OLD_VERSION, 32, 33, 34, 35)


class Section(Enum):
    """In the order of version 35. The value is what a message calls one of its records."""

    SYSTEM = "system-wide record"
    BUS = "bus"
    LOAD = "load"
    FIXED_SHUNT = "fixed shunt"
    GENERATOR = "generator"
    BRANCH = "branch"
    SWITCH = "system switching device"
    TRANSFORMER = "transformer"
    AREA = "area"
    DC_LINE = "two-terminal DC line"
    VSC_LINE = "VSC DC line"
    CORRECTION = "impedance correction table"
    DC_GRID = "multi-terminal DC line"
    GROUPING = "multi-section line"
    ZONE = "zone"
    TRANSFER = "inter-area transfer"
    OWNER = "owner"
    FACTS = "FACTS device"
    SWITCHED_SHUNT = "switched shunt"
    GNE = "GNE device"
    INDUCTION = "induction machine"
    SUBSTATION = "substation"
    ADJUSTMENT = "transformer adjustment"  # in version 23 alone


type Layout = Mapping[Section, str]

HEADER = "IC SBASE REV - - BASFRQ"
IMPEDANCES = "R1-2 X1-2 SBASE1-2 R2-3 X2-3 SBASE2-3 R3-1 X3-1 SBASE3-1"
NODE_SWITCH = "NI NJ - NAME - STAT"

_GENERATOR = "I ID PG QG QT QB VS IREG {} MBASE ZR ZX RT XT GTAP STAT RMPCT - - {} {} WMOD WPF"
_OWNERS = "- " * 8


def layout(version: int) -> Layout:
    """The sections in the order of the file. One that changes no result has no fields."""
    if version == OLD_VERSION:
        return _old_layout()
    fields = {
        Section.BUS: "I NAME BASKV IDE - - - VM VA",
        Section.LOAD: "I ID STAT - - PL QL IP IQ YP YQ",
        Section.FIXED_SHUNT: "I ID STAT GL BL",
        Section.GENERATOR: _GENERATOR.format("", "", _OWNERS),
        Section.BRANCH: "I J CKT R X B RATE - - GI BI GJ BJ STAT - LEN",
        Section.SWITCH: f"I J CKT X RATE {'- ' * 11} STAT",
        Section.TRANSFORMER: f"I J K CKT CW CZ CM MAG1 MAG2 - NAME STAT {_OWNERS} - ZCOD",
        Section.DC_LINE: "NAME MDC",
        Section.VSC_LINE: "NAME MDC",
        Section.DC_GRID: "NAME NCONV NDCBS NDCLN MDC",
        Section.FACTS: "NAME - - MODE",
        Section.SWITCHED_SHUNT: "I - - STAT - - - - - BINIT",
        Section.GNE: "NAME",
        Section.INDUCTION: "I ID STAT",
    }
    absent = {Section.ADJUSTMENT}
    if version < 34:
        absent |= {Section.SYSTEM, Section.SWITCH, Section.SUBSTATION}
    else:
        fields[Section.LOAD] += " - - - DGENP DGENQ DGENF"
        fields[Section.BRANCH] = f"I J CKT R X B NAME RATE {'- ' * 11} GI BI GJ BJ STAT - LEN"
    if version == 35:
        fields[Section.GENERATOR] = _GENERATOR.format("-", "-", _OWNERS)
        fields[Section.SWITCHED_SHUNT] = "I ID - - STAT - - - - - - BINIT"
    return {section: fields.get(section, "") for section in Section if section not in absent}


def winding_layout(version: int) -> str:
    """The third and later lines of a transformer."""
    ratings, controls = (11 if version >= 34 else 2), (8 if version >= 35 else 7)
    return f"WINDV NOMV ANG RATE {'- ' * (ratings + controls)} TAB"


def _old_layout() -> Layout:
    """Loads and shunts are part of their bus's record, and a transformer is a branch."""
    return {
        Section.BUS: "I IDE PL QL GL BL - VM VA NAME BASKV",
        Section.GENERATOR: _GENERATOR.format("", "", _OWNERS),
        Section.BRANCH: "I J CKT R X B RATE - - RATIO ANGLE GI BI GJ BJ STAT",
        Section.ADJUSTMENT: "I J CKT - - - - - - TAB",
        Section.AREA: "",
        Section.DC_LINE: "NAME MDC",
        Section.SWITCHED_SHUNT: "I - - - - BINIT",
        Section.CORRECTION: "",
        Section.DC_GRID: "NAME NCONV NDCBS NDCLN MDC",
        Section.GROUPING: "",
        Section.ZONE: "",
        Section.TRANSFER: "",
        Section.OWNER: "",
        Section.FACTS: "NAME - - MODE",
    }
