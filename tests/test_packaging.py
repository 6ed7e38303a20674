"""An editable install finds every folder and file. An ordinary one has only those listed."""

import configparser
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).parent.parent


def options():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    return config


def source_files():
    """Each with the package that it would be installed in."""
    for line in options()["options"]["package_dir"].strip().splitlines():
        package, folder = line.split(" = ")
        for path in (ROOT / folder).rglob("*.*"):
            if "__pycache__" not in path.parts:
                yield ".".join([package, *path.parent.relative_to(ROOT / folder).parts]), path


def test_every_package_is_listed():
    listed = options()["options"]["packages"].split()
    assert {package for package, _ in source_files()} == set(listed)


def test_every_data_file_is_listed():
    patterns = ["*.py", *options()["options.package_data"]["*"].split(", ")]
    missed = [
        path for _, path in source_files() if not any(fnmatch(path.name, p) for p in patterns)
    ]
    assert not missed
