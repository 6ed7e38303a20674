"""Running ngspice on a netlist."""

import subprocess

import numpy as np

from voltloom.cosim.toolchain import find


def ngspice(path, probes):
    """Its own times, and each probe's values at them."""
    script = f".control\nrun\nwrdata out.txt {' '.join(probes)}\nquit\n.endc\n"
    (path.parent / "driven.cir").write_text(path.read_text() + script)
    command = [find("ngspice"), "-b", "driven.cir"]
    subprocess.run(command, cwd=path.parent, check=True, capture_output=True)
    table = np.loadtxt(path.parent / "out.txt")
    return table[:, 0], table[:, 1::2].T
