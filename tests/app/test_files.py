import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from voltloom import InputError
from voltloom.files import check_writable, draft_of, drafts


def test_a_failure_leaves_everything_as_it_was(tmp_path):
    old = tmp_path / "old.txt"
    old.write_text("before")
    with pytest.raises(KeyboardInterrupt), drafts() as files:
        files.path(old).write_text("after")
        files.path(tmp_path / "new" / "deep" / "file.txt").write_text("after")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "before"


def test_a_link_and_the_permissions_survive(tmp_path):
    real, link = tmp_path / "real.txt", tmp_path / "link.txt"
    real.touch(0o600)
    link.symlink_to(real)
    with draft_of(link) as draft:
        draft.write_text("after")
    assert link.is_symlink()
    assert (real.read_text(), real.stat().st_mode & 0o777) == ("after", 0o600)


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with draft_of(pipe) as draft:
        draft.write_text("rows")
    assert os.read(reader, 10) == b"rows"
    os.close(reader)


def test_impossible_places_are_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="it is a folder"):
        check_writable(tmp_path)
    with pytest.raises(InputError, match="file is not a folder"):
        check_writable(tmp_path / "file" / "out.csv")


def test_a_full_disk_is_a_message(tmp_path):
    expected = r"out\.csv: cannot write this file: No space"
    with pytest.raises(InputError, match=expected), draft_of(tmp_path / "out.csv"):
        raise OSError(28, "No space left on device")


def test_parallel_writers_leave_one_whole_set(tmp_path):
    names = [f"part{n}" for n in range(20)]
    written = threading.Barrier(4)

    def write(text):
        with drafts() as files:
            for name in names:
                files.path(tmp_path / name).write_text(text)
            written.wait()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcd"))
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(names)
    assert len({path.read_text() for path in tmp_path.iterdir()}) == 1
