import pytest

# Every kind of thing that a case can hold, on three voltage levels. Line numbers matter.
AWKWARD = """\
function mpc = awkward
mpc.version = '2';  % it's a 100% made-up grid
mpc.baseMVA = 100;
mpc.bus = [
    1 3   0   0  0   0 1 1 0 230 1 1.1 0.9;
    2 2  20 -15  0   0 1 1 0 230 1 1.1 0.9;
    3 1  90  30  2  12 1 1 0 230 1 1.1 0.9;
    4 1 -25   4  0 -10 1 1 0 110 1 1.1 0.9;
    5 1  40   0 -3   0 1 1 0  20 1 1.1 0.9;
    6 1   0   0  0   0 1 1 0 230 1 1.1 0.9;
];
mpc.gen = [
    1  0 0 Inf -Inf 1.04 200 1 300 0;
    2 99 0 300 -300 1.02 100 0 300 0;
    2 45 0 300 -300 1.02 100 1 300 0;
];
mpc.branch = [
    1 2  0.010  0.08  0.16 0 0 0 0     0 1 -360 360;
    1 2  0.020  0.11  0.10 0 0 0 0     0 1 -360 360;
    2 3 -0.004  0.09 -0.05 0 0 0 0     0 1 -360 360;
    1 6  0.012  0.15  0.20 0 0 0 0     0 1 -360 360;
    6 3  0     -0.05  0    0 0 0 0     0 1 -360 360;
    3 4  0.002  0.10  0.02 0 0 0 0.96 -6 1 -360 360;
    2 4  0.002  0.14  0    0 0 0 1.03  0 1 -360 360;
    5 4  0.010  0.20  0    0 0 0 1    30 1 -360 360;
    1 5  0.010  0.20  0    0 0 0 0     0 0 -360 360;
];
mpc.bus_name = {'North; 1'; 'it''s [2]'};
"""


@pytest.fixture
def awkward(tmp_path):
    """Writes the grid above, after making these replacements and adding a tail."""

    def write(*replacements, tail=""):
        text = AWKWARD
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        path = tmp_path / "awkward.m"
        path.write_text(text + tail)
        return path

    return write
