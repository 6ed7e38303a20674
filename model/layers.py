"""A study's content, from the studies that it extends, its own file and the overrides, in turn."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, Self

from voltloom.model.grid.terminals import ENDS
from voltloom.model.text import read_text
from voltloom.model.units import is_number, parse_number
from voltloom.program.errors import InputError, Place, suggestion
from voltloom.program.tables import Keys, entries, holds, line_of, parse_toml

VERSION = 1
MOST_LAYERS = 32
PATH_KEYS = ("network", "dynamics")

_QUOTED_PATH = re.compile(r'(?m)^[ \t]*(?:network|dynamics|extends)[ \t]*=[ \t]*"[^"\n]*"')
_SEPARATOR = re.compile(r"\\\\|\\(?!u[0-9A-Fa-f]{4})")


class _Layer(NamedTuple):
    """`text` is None for what was not written as TOML."""

    origin: str
    text: str | None
    content: dict[str, Any]


class Layers:
    """A later layer replaces a table's keys one by one, and any other value whole.

    `false` removes a table. `files` are those that were read, the study first. Paths in
    `content` can be opened as they are.
    """

    def __init__(self) -> None:
        self.content: dict[str, Any] = {}
        self.files: list[Path] = []
        self._layers: list[_Layer] = []

    @classmethod
    def read(cls, path: Path, examples: Mapping[str, Path]) -> Self:
        """A file that is no study stands for one that names it as its `network`."""
        layers = cls()
        layers._add(path, examples)
        return layers

    def override(self, keys: list[str], name: str, value: object) -> None:
        """Sets one value, as `--set NAME=VALUE` does. An index in `keys` counts from 0."""
        origin = f"--set {name}={value}"
        if keys[0] == "extends":
            raise InputError("only a study's file can say what it extends", Place(origin))
        if isinstance(value, str) and keys[0] not in (*PATH_KEYS, "title", "parameters"):
            value = _typed(value)
        for key in reversed(keys):
            value = {key: value}
        assert isinstance(value, dict)
        self._apply(_Layer(origin, None, value))

    def place(self, keys: Keys) -> Place:
        """Where the value at these keys was last written."""
        for origin, text, content in reversed(self._layers):
            if holds(content, keys):
                return Place(origin, line_of(text, keys) if text else None)
        return Place(str(self.files[0]))

    def place_of_name_in(self, cause: str) -> Place:
        """Where the name stands that a message complains of, if it stands in one place only."""
        words = {word.strip(".") for word in re.findall(r"[\w.]+", cause.partition(";")[0].lower())}
        found = [keys for keys, name in _names(self.content, ()) if name.lower() in words]
        return self.place(found[0] if len(found) == 1 else ())

    def file(self, key: str) -> Path:
        """The file that `network` or `dynamics` names."""
        return _existing(Path(self.content[key]), key, self.place([key]))

    def _add(self, path: Path, examples: Mapping[str, Path]) -> None:
        self.files.append(path)
        if path.suffix.lower() != ".toml":
            self._apply(_Layer(str(path), None, {"network": str(path)}))
            return
        text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # as a web page is pasted
        # TOML would take the backslashes of a Windows path for escapes.
        text = _QUOTED_PATH.sub(lambda match: _SEPARATOR.sub("/", match[0]), text)
        content = parse_toml(text, Place(str(path)))
        if content.get("version", VERSION) != VERSION:
            cause = f"this Voltloom reads studies of version {VERSION}, not {content['version']!r}"
            raise InputError(cause, Place(str(path), line_of(text, ["version"])))
        for key in PATH_KEYS:
            if isinstance(written := content.get(key), str) and written:
                content[key] = str(_beside(path, written))
        if isinstance(base := content.get("extends"), str):
            place = Place(str(path), line_of(text, ["extends"]))
            self._add(self._base(path, base, examples, place), examples)
        self._apply(_Layer(str(path), text, content))

    def _base(self, study: Path, name: str, examples: Mapping[str, Path], place: Place) -> Path:
        if not Path(name).suffix:
            if name not in examples:
                hint = suggestion(name, examples) or "; a study's name ends in .toml"
                raise InputError(f"extends: there is no example named {name}{hint}", place)
            path = examples[name]
        else:
            path = _existing(_beside(study, name), "extends", place)
        if any(path.samefile(each) for each in self.files):
            raise InputError(f"{path.name} extends itself", place)
        if len(self.files) == MOST_LAYERS:
            raise InputError(f"studies extend one another more than {MOST_LAYERS} deep", place)
        return path

    def _apply(self, layer: _Layer) -> None:
        self._layers.append(layer)
        self.content = _merged(self.content, _with_whole_names(layer.content), layer)


def _beside(study: Path, written: str) -> Path:
    return study.parent / PureWindowsPath(written).as_posix()


def _existing(path: Path, key: str, place: Place) -> Path:
    if path.exists():
        return path
    beside: list[str] = []
    with suppress(OSError, ValueError):
        beside = [each.name for each in path.parent.iterdir()]
    same = [each for each in beside if each.lower() == path.name.lower()]
    hint = f"; did you mean {same[0]!r}?" if same else suggestion(path.name, beside)
    raise InputError(f"{key}: there is no file {path}{hint}", place)


def _typed(text: str) -> object:
    """TOML's value of the text, else an engineer's number such as `4k7`, else the text."""
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    return parse_number(text) if is_number(text) else text


def _with_whole_names(value: Any) -> Any:
    """TOML takes `branch6_13.to` or `load7.power` for a table in a table, unless it is quoted."""
    if not isinstance(value, dict):
        return value
    table: dict[str, Any] = {}
    for key, inner in value.items():
        inner = _with_whole_names(inner)
        if key == "parameters" and isinstance(inner, dict):
            inner = dict(_flattened(inner))
        elif key.lower().startswith("branch") and isinstance(inner, dict):
            ends = {f"{key}.{end}": inner.pop(end) for end in ENDS if end in inner}
            table |= ends
            if ends and not inner:
                continue
        table[key] = inner
    return table


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _merged(base: Any, later: Any, layer: _Layer) -> Any:
    if isinstance(later, dict) and isinstance(base, dict):
        table = base | {key: _merged(base.get(key), each, layer) for key, each in later.items()}
        removed = [key for key in base if isinstance(base[key], dict) and table[key] is False]
        return {key: each for key, each in table.items() if key not in removed}
    if isinstance(later, dict) and isinstance(base, list) and layer.text is None:
        ((index, inner),) = later.items()
        if not (index.isdecimal() and int(index) < len(base)):
            cause = f"expected an index below {len(base)}, counted from 0, not {index!r}"
            raise InputError(cause, Place(layer.origin))
        return [
            _merged(old, inner, layer) if n == int(index) else old for n, old in enumerate(base)
        ]
    return later


def _names(content: object, keys: tuple[str | int, ...]) -> Iterator[tuple[Keys, str]]:
    """The keys and the texts that may name equipment, whose names all hold a bus's number."""
    for key, value in entries(content):
        for name in (key, value):
            if isinstance(name, str) and re.search(r"\d", name):
                yield (*keys, key), name
        yield from _names(value, (*keys, key))
