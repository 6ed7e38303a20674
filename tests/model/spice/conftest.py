import pytest

from voltloom.flow.cases import load_case
from voltloom.program.errors import InputError


@pytest.fixture
def read(tmp_path):
    """Reads these lines as a netlist. They begin on line 2, under a title."""

    def read(*lines, **overrides):
        path = tmp_path / "test.cir"
        path.write_text("\n".join(["A title", *lines]), encoding="utf-8")
        return load_case(path, overrides)

    return read


@pytest.fixture
def parts(read):
    """The components of these lines, by name."""
    return lambda *lines, **overrides: {c.name: c for c in read(*lines, **overrides).circuit}


@pytest.fixture
def refusal(read):
    """The line and the cause with which these lines are refused."""

    def refusal(*lines):
        with pytest.raises(InputError) as caught:
            read(*lines)
        return caught.value.place.line, caught.value.cause

    return refusal
