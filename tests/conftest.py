import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def cases():
    """The folder of outside netlists, grids and reference waveforms."""
    folder = os.environ.get("VOLTLOOM_CASES")
    if not folder:
        pytest.skip("VOLTLOOM_CASES is not set")
    return Path(folder)
