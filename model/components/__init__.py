"""The parts that circuits are made of."""

from voltloom.model.components.diode import Diode, DiodeModel, Segment
from voltloom.model.components.network import Branch, LosslessLine, MutualImpedance
from voltloom.model.components.passive import Capacitor, Coupling, Inductor, Resistor, TwoTerminal
from voltloom.model.components.sources import (
    BehaviouralCurrent,
    BehaviouralVoltage,
    Cccs,
    Ccvs,
    CurrentSource,
    Drive,
    External,
    Vccs,
    Vcvs,
    VoltageSource,
)
from voltloom.model.components.switches import CurrentSwitch, Switch, SwitchModel
from voltloom.model.waveforms import Exponential, PiecewiseLinear, Pulse, Sine, Waveform

__all__ = [
    "BehaviouralCurrent",
    "BehaviouralVoltage",
    "Branch",
    "Capacitor",
    "Cccs",
    "Ccvs",
    "Coupling",
    "CurrentSource",
    "CurrentSwitch",
    "Diode",
    "DiodeModel",
    "Drive",
    "Exponential",
    "External",
    "Inductor",
    "LosslessLine",
    "MutualImpedance",
    "PiecewiseLinear",
    "Pulse",
    "Resistor",
    "Segment",
    "Sine",
    "Switch",
    "SwitchModel",
    "TwoTerminal",
    "Vccs",
    "Vcvs",
    "VoltageSource",
    "Waveform",
]
