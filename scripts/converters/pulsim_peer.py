"""Runs one circuit in pulsim, under whichever Python has it. `bench_converters.py` starts this.

    python pulsim_peer.py JOB.json RESULT.npz

The job lists calls to pulsim's builder. Gates follow its native PWM schedules, so no Python runs in
its steps. It is timed storing its whole state, and recording the probes alone. The faster counts.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pulsim


def schedule(builder, switches, pwm):
    bits, size = [builder.switch_index_of(name) for name in switches], builder.graph.num_switches
    if not bits:
        return None
    if len(bits) == 1:
        return pulsim.make_pwm_switch_fn(switch_idx=bits[0], num_switches=size, **pwm)
    legs = pulsim.ThreePhaseLegIndices(*bits)
    return pulsim.make_three_phase_spwm_fn(legs=legs, num_switches=size, **pwm)


def main(job_path, result_path):
    job = json.loads(Path(job_path).read_text())
    builder = pulsim.CircuitBuilder()
    for method, *arguments in job["calls"]:
        getattr(builder, method)(*arguments)
    switches = [name for method, name, *_ in job["calls"] if method == "add_switch"]
    options = {"dt": job["step_s"], "switch_fn": schedule(builder, switches, job["pwm"])}
    recording = {"recorders": [pulsim.Recorder("probes", job["probes"])], "store_every": 10_000}
    timings = []
    for more in ({}, recording):
        began = time.process_time()
        result = pulsim.simulate(builder, job["stop_s"], **options, **more)
        timings.append(time.process_time() - began)
    probes = result.recorded["probes"]
    values = np.column_stack([probes[name] for name in job["probes"]])
    np.savez(result_path, seconds=min(timings), time=probes.times, values=values)


if __name__ == "__main__":
    main(*sys.argv[1:])
