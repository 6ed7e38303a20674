"""The grids on which schedules are measured, from the smallest to the largest."""

import voltloom

EVERYTHING = {"switchgear": "all"}

GRIDS = {
    "three_bus": ("three_bus/ThreeBusMulti.raw", {"dynamics": "ThreeBus_SEXS.dyr"}),
    "case9": ("matpower/case9.m", {}),
    "kundur": ("kundur/11BUS_KUNDUR.raw", {"dynamics": "11BUS_KUNDUR_TGOV.dyr"}),
    "case14": ("matpower/case14.m", {}),
    "case39": ("matpower/case39.m", {}),
    "case9+switchgear": ("matpower/case9.m", EVERYTHING),
    "case14+switchgear": ("matpower/case14.m", EVERYTHING),
    "ieee14": (None, {}),
    "case118+switchgear": ("matpower/case118.m", EVERYTHING),
}


def program_of(name, folder, machine):
    """The step of a grid whose files are in `folder`, or else of the example of that name."""
    file, settings = GRIDS[name]
    source = name if file is None else folder / file
    if "dynamics" in settings:
        settings = settings | {"dynamics": str(source.with_name(settings["dynamics"]))}
    case = voltloom.load_case(source, settings)
    return voltloom.prepare(case, machine.target, fixed_step=True).program
