"""Hierarchical Verilog from MyHDL, whose own conversion is flat.

Each distinct block is converted once, as a module of its own, and its parent gets a stub that
instantiates it. This leans on the converter's internals, which is why MyHDL's version is pinned.
"""

import dataclasses
import inspect
import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from myhdl import Signal, SignalType, ToVerilogWarning, block, toVerilog
from myhdl._block import _Block
from myhdl._extractHierarchy import _UserVerilogCode

from voltloom.hdl.wires import Part, Wire

_COMBINATIONAL = re.compile(
    r"^always @\((?!posedge).*?\)( begin.*\n(?: +(?:reg|integer) .*\n)*)", flags=re.M
)
"""The head of a combinational block, down to the last of its declarations."""


class Module(NamedTuple):
    name: str
    outputs: frozenset[str]
    verilog: str


class Library:
    """The modules of one design, with a common prefix to their names."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._modules: dict[Hashable, Module] = {}
        self._variants: Counter[str] = Counter()

    @property
    def files(self) -> dict[str, str]:
        """The text of each module by file name, every module before those that use it."""
        return {f"{module.name}.v": module.verilog for module in self._modules.values()}

    def instance(
        self, name: str, design: Callable[..., Part], /, image: str | None = None, **arguments: Any
    ) -> Part:
        """An instance of a block as a module of its own.

        Wires among the arguments become ports, also from inside lists and dataclasses. The other
        arguments must be hashable. A module that holds memories has a parameter IMAGE, the start
        of their image files' paths; `image` is what this instance adds to its parent's.
        """
        module = self.define(design, has_images=image is not None, **arguments)
        ports = _ports(arguments)
        for port, wire in ports.items():
            wire._markUsed()
            if port in module.outputs:
                wire.driven = "wire"
            else:
                wire.read = True
        stub = _stub()
        stub.modctxt = True
        stub.callinfo.symdict = {}
        stub.name = name
        # A wire that the parent does not name is named after the port that drives it.
        stub.sigdict = {port: wire for port, wire in ports.items() if port in module.outputs}
        stub.verilog_code = _Instantiation(module.name, name, image, ports)
        return stub

    def define(self, design: Callable[..., Part], /, has_images: bool, **arguments: Any) -> Module:
        """The module for these arguments, converted if it is new."""
        key = (design, *((name, _shape(value)) for name, value in arguments.items()))
        if key not in self._modules:
            fresh = {name: _clone(value) for name, value in arguments.items()}
            top = _on_a_short_stack(lambda: design(**fresh))
            self._variants[design.__name__] += 1
            variant = self._variants[design.__name__]
            name = f"{self._prefix}_{design.__name__}{f'_{variant}' if variant > 1 else ''}"
            self._modules[key] = _convert(top, name, _ports(fresh), has_images)
        return self._modules[key]


def _on_a_short_stack(elaborate: Callable[[], Part]) -> Part:
    """MyHDL looks up the source of every caller of every block. Under pytest that takes minutes."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(elaborate).result()


@block
def _stub() -> Part:
    return []


class _Instantiation(_UserVerilogCode):
    """The text of an instance, written once the converter has named the wires."""

    def __init__(self, module: str, name: str, image: str | None, ports: dict[str, Wire]) -> None:
        path = f'{{IMAGE, "{image}"}}' if image else "IMAGE"
        self.head = f"{module} {name}" if image is None else f"{module} #(.IMAGE({path})) {name}"
        self.ports = ports

    def __str__(self) -> str:
        connections = ",\n".join(f"    .{port}({wire._name})" for port, wire in self.ports.items())
        return f"\n{self.head} (\n{connections}\n);\n"


def _is_bundle(value: object) -> bool:
    return dataclasses.is_dataclass(type(value)) and any(_ports(vars(value)))


def _ports(arguments: dict[str, Any], prefix: str = "") -> dict[str, Wire]:
    ports = {}
    for name, value in arguments.items():
        if isinstance(value, SignalType):
            ports[prefix + name] = value
        elif isinstance(value, list):
            ports |= _ports({f"{name}{index}": each for index, each in enumerate(value)}, prefix)
        elif _is_bundle(value):
            ports |= _ports(vars(value), f"{prefix}{name}_")
    return ports


def _shape(value: Any) -> Hashable:
    if isinstance(value, SignalType):
        return len(value), type(value.val).__name__
    if isinstance(value, list):
        return tuple(map(_shape, value))
    if _is_bundle(value):
        return tuple(map(_shape, vars(value).values()))
    hashable: Hashable = value
    return hashable


def _clone(value: Any) -> Any:
    if isinstance(value, SignalType):
        return Signal(value.val)
    if isinstance(value, list):
        return [_clone(each) for each in value]
    if _is_bundle(value):
        return type(value)(*map(_clone, vars(value).values()))
    return value


def _tidy_names(parent: Part) -> None:
    """Names each wire as the outermost block does, and numbers blocks within their parent.

    MyHDL sees only the names that exist at a block's first part, and numbers across the process.
    """
    seen: Counter[str] = Counter()
    for child in parent.subs:
        if child.callinfo.name == parent.func.__name__:
            scope = {k: v for k, v in child.callinfo.symdict.items() if not isinstance(v, list)}
            parent.sigdict = _ports(scope) | parent.sigdict
        if isinstance(child, _Block) and child.subs:
            kind = child.func.__name__.lstrip("_")
            child.name = f"{kind}{seen[kind]}"
            seen[kind] += 1
            _tidy_names(child)


def _convert(top: Part, name: str, ports: dict[str, Wire], has_images: bool) -> Module:
    outputs: set[str] = set()

    def declare_ports() -> None:
        top.argnames, top.argdict = list(ports), ports
        outputs.update(port for port, wire in ports.items() if wire.driven)

    _tidy_names(top)
    top.sigdict = ports | {key: wire for key, wire in top.sigdict.items() if key not in ports}
    top._inferInterface = declare_ports
    top.__doc__ = inspect.getdoc(top.func)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(not read|not used)", ToVerilogWarning)
        warnings.filterwarnings("error", ".*not driven", ToVerilogWarning)
        toVerilog.name, toVerilog.directory, toVerilog.timescale = name, folder, "1ns/1ps"
        toVerilog.no_myhdl_header = toVerilog.no_testbench = True
        toVerilog.initial_values = "skip_zero_mem_init"
        try:
            toVerilog(top)
        finally:
            toVerilog.directory, toVerilog.initial_values = None, False
        text = Path(folder, f"{name}.v").read_text()
    if has_images:
        text = text.replace(f"module {name} (", f'module {name} #(parameter IMAGE = "./") (', 1)
    return Module(name, frozenset(outputs), _mend(text, ports))


def _mend(text: str, ports: dict[str, Wire]) -> str:
    """Makes the converter's text the same in every run, and right from time zero.

    It leaves output registers without a value. And in SystemVerilog a value that is given in a
    declaration, here or in a bench, wakes no process, so combinational blocks would start stale.
    Each of them therefore reads `powered`, which changes once at time zero and drives no logic.
    """

    def initialise(register: re.Match[str]) -> str:
        shape, name, value = register.groups("")
        return f"reg {shape}{name}; initial {name} = {value or int(ports[name].val)};"

    text = re.sub(
        r"^reg ((?:signed )?\[\d+:0\] )?(\w+)(?: = (.+))?;$", initialise, text, flags=re.M
    )
    text, combinational = _COMBINATIONAL.subn(r"always @*\1    if (powered) begin end\n", text)
    if combinational:
        text = text.replace("\nalways ", "\nreg powered; initial powered = 1;\n\nalways ", 1)
    return re.sub(r"\n{3,}", "\n\n", text).lstrip()
