"""Writing files so that a failed command leaves the earlier ones as they were."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from voltloom.program.errors import InputError, Place

type PathLike = str | os.PathLike[str]


class Drafts:
    """Files that are written under other names, and take their own only when all are complete."""

    def __init__(self) -> None:
        self._drafts: dict[Path, Path] = {}
        self._new_folders: list[Path] = []
        self.latest: Path | None = None

    def path(self, destination: PathLike) -> Path:
        """Where to write what is to become `destination`. It has the same suffix."""
        self.latest = given = Path(destination)
        check_writable(given)
        if given.exists() and not given.is_file():
            return given  # a pipe or a device has no earlier content, and must not be replaced
        target = given.resolve()
        if target in self._drafts:
            raise InputError("two outputs have this name", Place(str(given)))
        self._new_folders += [each for each in reversed(target.parents) if not each.exists()]
        target.parent.mkdir(parents=True, exist_ok=True)
        self._drafts[target] = target.with_name(f".voltloom-{uuid.uuid4().hex}{given.suffix}")
        return self._drafts[target]

    def publish(self) -> None:
        """Renames the drafts, in the order in which they were asked for."""
        with ExitStack() as stack:
            if len(self._drafts) > 1:
                _wait_for_other_commands(stack)
            for target, draft in self._drafts.items():
                self.latest = target
                with suppress(OSError):
                    shutil.copymode(target, draft)
                draft.replace(target)

    def discard(self) -> None:
        for draft in self._drafts.values():
            draft.unlink(missing_ok=True)
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                folder.rmdir()


@contextmanager
def drafts() -> Iterator[Drafts]:
    """Writes a set of files, or none of them if the block fails. Missing folders are made.

    with drafts() as files:
        files.path("out/image.mem").write_text(words)
        files.path("out/manifest.json").write_text(listing)
    """
    files = Drafts()
    try:
        yield files
        files.publish()
    except BaseException as error:
        files.discard()
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError) and files.latest:
            raise _unwritable(files.latest, error.strerror or str(error)) from error
        raise


@contextmanager
def draft_of(destination: PathLike) -> Iterator[Path]:
    """A path to write one file to. It becomes `destination` if the block succeeds."""
    with drafts() as files:
        yield files.path(destination)


def check_writable(destination: PathLike) -> None:
    """Refuses a file that could not be written, so that no long work is done in vain."""
    path = Path(destination)
    try:
        if path.is_dir():
            raise _unwritable(path, "it is a folder")
        if path.exists() and not os.access(path, os.W_OK):
            raise _unwritable(path, "it is read-only")
        if path.exists() and not path.is_file():
            return
        folder = next(each for each in path.resolve().parents if each.exists())
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from None
    if not folder.is_dir():
        raise _unwritable(path, f"{folder} is not a folder")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise _unwritable(path, f"the folder {folder} is read-only")


def _unwritable(path: Path, cause: str) -> InputError:
    return InputError(f"cannot write this file: {cause}", Place(str(path)))


def _wait_for_other_commands(stack: ExitStack) -> None:
    """Takes a lock, so that parallel commands never leave a mixture of their sets of files."""
    from filelock import FileLock

    from voltloom.engines.cache import cache_root

    with suppress(OSError):  # with no cache folder to lock in, each file is still whole
        stack.enter_context(FileLock(cache_root() / "publish.lock"))
