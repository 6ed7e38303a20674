"""Machines of unusual shapes, to stretch the scheduler and the hardware."""

from voltloom.sched.machine import Machine, load_machine


def changed(preset, **fields):
    return Machine.model_validate(load_machine(preset).model_dump() | fields)


def operator(name, a, b, banks):
    return {"name": name, "a": a.split(), "b": b.split(), "banks": banks.split()}


def cramped():
    """Three units of one bank each, with the shortest channels and latencies and a single tap."""
    units = [
        {
            "banks": 1,
            "stations": [["bank0"]],
            "operators": [
                operator(first, f"bank0 {first}", f"bank0 {second}", "bank0"),
                operator(second, f"bank0 {first} {second}", f"{first} {second}", "bank0"),
            ],
        }
        for first, second in [("add0", "mul0"), ("add0", "div0"), ("table0", "table1")]
    ]
    return changed(
        "tiny",
        name="cramped",
        units=units,
        channel_length=2,
        channel_taps=1,
        station_length=4,
        table_words=16,
        latency={"add": 5, "mul": 5, "div": 10},
    )


def lone():
    """One unit and no station, with three banks, long channels and long latencies."""
    banks = "bank0 bank1 bank2"
    operators = [
        operator("add0", f"{banks} add0 add1 mul0", f"{banks} mul0 div0", banks),
        operator("add1", f"{banks} add0 table0", f"{banks} add1 mul0", "bank1"),
        operator("mul0", f"{banks} add0 add1", f"{banks} mul0", "bank0 bank2"),
        operator("div0", "bank0 add0", "bank1 add1", "bank2"),
        operator("table0", "add0 add1", "bank2 add1", "bank0"),
    ]
    return changed(
        "tiny",
        name="lone",
        units=[{"banks": 3, "operators": operators}],
        channel_length=32,
        channel_taps=3,
        bank_words=128,
        latency={"add": 10, "mul": 9, "div": 21},
    )


MACHINES = {each.name: each for each in (load_machine("tiny"), load_machine(), cramped(), lone())}
