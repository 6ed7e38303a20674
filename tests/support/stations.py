"""Power stations on small grids of their own, written as RAW and DYR files."""

from voltloom.flow.cases import load_case

_ROUND = "GENROU 7.0 0.03 0.7 0.05 4.0 0 1.8 1.7 0.3 0.55 0.22 0.15"
ROUND = f"{_ROUND} 0 0"
SALIENT = "GENSAL 6.0 0.04 0.08 3.5 0 1.1 0.7 0.3 0.22 0.12 0 0"
SATURATED = f"{_ROUND} 0.08 0.35"
SEXS = "SEXS 0.2 5 80 0.1 0 4"
FAST = "EXST1 0.02 9 -9 0 0 60 0.03 7 -7 0 0 1"
KV = 20.0
RATING_MVA = 200.0


def write_stations(folder, stations, *, mw=140.0, resistance=0.003, infinite_bus=True):
    """Station k stands at bus k, and two lines join it to an infinite bus, bus 99.

    A station is a list of records, each a model's name and its values. Returns the two files.
    """
    numbers = range(1, len(stations) + 1)
    buses = [f"{k},'B{k}',{KV},2,1,1,1,1.03,0" for k in numbers]
    unit = "{},'1',{},0,999,-999,{},0,{},{},{},0,0,1,1,100,999,0,1,1"
    units = [unit.format(k, mw, 1.03, RATING_MVA, resistance, 0.3) for k in numbers]
    lines = [
        f"{k},99,'{circuit}',{x / 10},{x},0,0,0,0,0,0,0,0,1,1,0,1,1"
        for k in numbers
        for circuit, x in ((1, 0.25), (2, 0.3))
    ]
    sections = [
        ["0,100,33,0,0,60 /", "stations", "", *buses, f"99,'B99',{KV},3,1,1,1,0.95,0"],
        [f"{k},'1',1,1,1,30,25,0,0,0,0,1,1" for k in numbers],
        [],
        [*units, unit.format(99, 0, 0.95, 100, 0, 1e-5)],
        lines,
        *[[]] * 13,
    ]
    raw, dyr = folder / "stations.raw", folder / "stations.dyr"
    raw.write_text("".join("\n".join([*rows, "0 /\n"]) for rows in sections) + "Q\n")
    records = [
        "{} '{}' 1 {} /\n".format(k, *record.split(maxsplit=1))
        for k, station in zip(numbers, stations, strict=True)
        for record in station
    ]
    dyr.write_text("".join(records) + "99 'GENCLS' 1 0 0 /\n" * infinite_bus)
    return raw, dyr


def study(folder, raw, dyr, text=""):
    """The case of these files, with more of a study's text."""
    path = folder / "study.toml"
    path.write_text(f'network = "{raw}"\n' + (f'dynamics = "{dyr}"\n' if dyr else "") + text)
    return load_case(path)


def station(folder, *records, text="", **options):
    """The case of one station, `gen1`."""
    return study(folder, *write_stations(folder, [records], **options), text)


def events(*tables):
    """A study's text for these events."""
    rows = [", ".join(f"{key} = {value!r}" for key, value in each.items()) for each in tables]
    return "events = [" + ", ".join(f"{{{row}}}" for row in rows) + "]\n"
