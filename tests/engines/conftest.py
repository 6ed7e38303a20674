import pytest


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    """Each test compiles afresh, and leaves the user's cache alone."""
    monkeypatch.setenv("VOLTLOOM_CACHE", str(tmp_path))
