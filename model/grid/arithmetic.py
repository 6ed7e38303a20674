"""The arithmetic with which a MATPOWER case converts its ohms and kilowatts."""

from functools import cache
from importlib.resources import files

import numpy as np
from lark import Lark, Token, Transformer, UnexpectedInput, v_args
from lark.exceptions import VisitError
from numpy.typing import NDArray

from voltloom.program.errors import InputError

type Array = NDArray[np.float64]
type Index = NDArray[np.intp] | None

MAX_STATEMENT_CHARACTERS = 1_000

# What MATPOWER's functions return, in their order: the four kinds of bus, and column numbers.
_COLUMN_NUMBERS = {
    "idx_bus": (1, 2, 3, 4, *range(1, 18)),
    "idx_brch": (*range(1, 12), *range(14, 20), 12, 13, 20, 21),
    "idx_gen": (*range(1, 11), *range(22, 26), *range(11, 22)),
}
_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_FUNCTIONS = {"sqrt": np.sqrt, "sin": np.sin, "cos": np.cos, "tan": np.tan, "acos": np.arccos}


def execute(statement: str, variables: dict[str, Array]) -> None:
    """Carries out one assignment on two-dimensional arrays, or refuses it."""
    try:
        if len(statement) > MAX_STATEMENT_CHARACTERS:
            raise InputError(f"it is over {MAX_STATEMENT_CHARACTERS:,} characters long")
        with np.errstate(all="ignore"):
            _Evaluator(variables).transform(_parser().parse(statement))
    except UnexpectedInput, RecursionError:
        raise InputError("only arithmetic on numbers and columns is carried out") from None
    except VisitError as error:
        raise InputError(str(error.orig_exc)) from None


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("arithmetic.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr")


@v_args(inline=True)
class _Evaluator(Transformer[Token, None]):
    def __init__(self, variables: dict[str, Array]) -> None:
        super().__init__()
        self._variables = variables

    def assign(self, name: str, value: Array) -> None:
        self._variables[str(name)] = value.copy()

    def assign_part(self, name: str, rows: Index, columns: Index, value: Array) -> None:
        self.variable(name)[self._mesh(name, rows, columns)] = value

    def name_columns(self, *names: str) -> None:
        *targets, function = names
        if function not in _COLUMN_NUMBERS:
            raise InputError(f"the function {function} is not known")
        for target, column in zip(targets, _COLUMN_NUMBERS[function], strict=False):
            self.assign(target, self.number(str(column)))

    def binary(self, left: Array, symbol: str, right: Array) -> Array:
        scalars = left.size == 1, right.size == 1
        by_element = {"*": any(scalars), "/": scalars[1], "^": all(scalars)}.get(symbol, True)
        if not by_element or not (any(scalars) or left.shape == right.shape):
            raise InputError("matrix algebra is not carried out")
        result: Array = _OPERATORS[symbol[-1]](left, right)
        return result

    def unary(self, symbol: str, value: Array) -> Array:
        return -value if symbol == "-" else value

    def call(self, name: str, argument: Array) -> Array:
        if name not in _FUNCTIONS:
            raise InputError(f"the function {name} is not known")
        result: Array = _FUNCTIONS[name](argument)
        return result

    def part(self, name: str, rows: Index, columns: Index) -> Array:
        return self.variable(name)[self._mesh(name, rows, columns)]

    def number(self, text: str) -> Array:
        return np.full((1, 1), float(text))

    def variable(self, name: str) -> Array:
        if name not in self._variables:
            raise InputError(f"{name} is not defined")
        return self._variables[name]

    def index(self, *items: Array) -> Index:
        """Positions counted from 0, or None for all."""
        if not items:
            return None
        counted = np.concatenate([item.ravel() for item in items])
        if (counted < 1).any() or (counted % 1).any():
            raise InputError("an index must be a whole number from 1")
        return counted.astype(np.intp) - 1

    def _mesh(self, name: str, *indices: Index) -> tuple[NDArray[np.intp], ...]:
        axes = []
        for index, size in zip(indices, self.variable(name).shape, strict=True):
            if index is not None and (len(index) > size or (index >= size).any()):
                raise InputError(f"an index is beyond the end of {name}")
            axes.append(np.arange(size) if index is None else index)
        return np.ix_(*axes)
