"""The parts that circuits are made of."""

from voltloom.model.components.channel import MosChannel
from voltloom.model.components.controller import SampledController
from voltloom.model.components.diode import Diode, DiodeModel, Segment
from voltloom.model.components.modulators import PwmModulator
from voltloom.model.components.network import Branch, LosslessLine, MutualImpedance
from voltloom.model.components.passive import (
    Assembly,
    Capacitor,
    Coupling,
    Inductor,
    Resistor,
    TwoTerminal,
)
from voltloom.model.components.saturable import NonlinearCapacitor, SaturableInductor
from voltloom.model.components.semiconductors import Igbt, Mosfet, Thyristor
from voltloom.model.components.sources import (
    BehaviouralCurrent,
    BehaviouralVoltage,
    Cccs,
    Ccvs,
    CurrentSource,
    Drive,
    External,
    LinearSource,
    Vccs,
    Vcvs,
    VoltageSource,
)
from voltloom.model.components.switches import CurrentSwitch, Switch, SwitchModel
from voltloom.model.waveforms import Exponential, PiecewiseLinear, Pulse, Sine, Waveform

__all__ = [
    "Assembly",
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
    "Igbt",
    "Inductor",
    "LinearSource",
    "LosslessLine",
    "MosChannel",
    "Mosfet",
    "MutualImpedance",
    "NonlinearCapacitor",
    "PiecewiseLinear",
    "Pulse",
    "PwmModulator",
    "Resistor",
    "SampledController",
    "SaturableInductor",
    "Segment",
    "Sine",
    "Switch",
    "SwitchModel",
    "Thyristor",
    "TwoTerminal",
    "Vccs",
    "Vcvs",
    "VoltageSource",
    "Waveform",
]
