"""Running ngspice on a netlist, and comparing with it."""

import re
import subprocess

import numpy as np

from voltloom.cosim.toolchain import find


def ngspice(path, probes, folder=None):
    """Its own times, and each probe's values at them. It works in `folder`, or beside the file."""
    folder = folder or path.parent
    script = f".control\nrun\nwrdata out.txt {' '.join(probes)}\nquit\n.endc\n"
    (folder / "driven.cir").write_text(re.sub(r"(?im)^\.end$", "", path.read_text()) + script)
    command = [find("ngspice"), "-b", "driven.cir"]
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    assert "aborted" not in done.stderr, done.stderr
    table = np.loadtxt(folder / "out.txt")
    return table[:, 0], table[:, 1::2].T


def worst_error(result, time, columns):
    """RMS difference over the reference's RMS for the worst probe, on the coarser time grid."""
    coarser = time if len(time) < len(result.time) else result.time[1:]
    errors = []
    for ours, theirs in zip(result.values.T, columns, strict=True):
        expected = np.interp(coarser, time, theirs)
        difference = np.interp(coarser, result.time, ours) - expected
        errors.append(np.linalg.norm(difference) / np.linalg.norm(expected))
    return max(errors)
