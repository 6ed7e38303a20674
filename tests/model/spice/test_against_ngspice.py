"""The same netlist, read by Voltloom and by ngspice, gives the same waveforms."""

import numpy as np
import pytest
from spice_runs import ngspice

import voltloom

NETLISTS = {
    "waveforms and their defaults": """
        V1 a 0 SIN(1 2)
        V2 b 0 DC 9 SIN(0 1 1k 0.5m 800 30)
        V3 c 0 PULSE(0 1 0.2m 0 0 0.3m 0.8m 2)
        V4 d 0 EXP(1 3 0 0.2m 1m 0.3m)
        V5 e 0 PWL(0 0 0.2m 1 0.5m 0) r=0 td=0.1m
        I1 0 f PULSE(0 1m 0.1m 0.4m)
        R1 f 0 1k
        .tran 10u 2m 0 0.5u
        .print tran v(a) v(b) v(c) v(d) v(e) v(f)
    """,
    "controlled sources": """
        V1 a 0 SIN(0.5 1 1k)
        R1 a b 100
        Vs b 0 0
        E1 e 0 a 0 -3
        G1 0 g a 0 2m
        Rg g 0 1k
        F1 0 f Vs 4
        Rf f 0 50
        H1 h 0 Vs 70
        E2 p 0 POLY(2) a 0 e 0 1 2 3 4 5 6
        E3 q 0 VALUE={v(a) * abs(v(e))}
        B1 0 r I=max(i(Vs), 0) + 1m*tanh(v(a)) * (time > 1.005m ? 1 : -1)
        Rr r 0 R={time < 1.505m ? 200 : 400}
        B2 s 0 V=pwl(v(a), 0,0, 0.5,2, 1,1) + pwr(v(a), 2) - v(a)^2^0.5
        .tran 10u 2m 0 0.5u
        .print tran v(e) v(g) v(f) v(h) v(p) v(q) v(r) v(s)
    """,
    "subcircuits, parameters and initial conditions": """
        .param r=2k
        .func parallel(a, b) {a*b/(a+b)}
        .subckt section in out c=100n
        R1 in mid {parallel(r, 2*r)}
        L1 mid out 0.2 ic=1m
        C1 out 0 {c} m=2
        .ends
        V1 a 0 1
        X1 a b section
        X2 b c section c=30n
        Lt c 0 1
        Ls d 0 4
        K1 Lt Ls -0.8
        Rs d 0 5k
        .ic v(b)=2
        .tran 10u 2m 0 0.5u uic
        .print tran v(b) v(c) v(d) i(Lt)
    """,
    "temperature": """
        .temp 100
        V1 a 0 SIN(2 1 1k)
        R1 a b 100 tc1=4m tc2=10u
        D1 b 0 junction area=3
        .model junction D(Is=1n N=1.5 Rs=6)
        .tran 10u 2m 0 0.5u
        .print tran v(a,b) i(V1)
    """,
}


@pytest.mark.parametrize("name", NETLISTS)
def test_same_waveforms(tmp_path, name):
    path = tmp_path / "case.cir"
    path.write_text("\n".join(line.strip() for line in (name + NETLISTS[name]).split("\n")))
    result = voltloom.run(path)
    time, columns = ngspice(path, result.names)
    for probe, column in zip(result.names, columns, strict=True):
        expected = np.interp(result.time, time, column)
        error = np.linalg.norm(result[probe] - expected) / np.linalg.norm(expected)
        assert error < 0.01, probe
