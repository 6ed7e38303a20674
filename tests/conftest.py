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


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory, worker_id):
    """Keeps the tests out of the user's cache. Parallel workers share one, and so their builds."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "VOLTLOOM_CACHE", str((base if worker_id == "master" else base.parent) / "cache")
        )
        yield
