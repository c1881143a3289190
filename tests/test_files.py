import os
from pathlib import Path

import pytest

from gemmlab.files import check_writable, write_whole
from tests.support import posix_only


def test_a_write_that_fails_half_way_leaves_the_old_file_alone(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("ne")
        raise OSError("no space")

    (file := tmp_path / "x").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        write_whole(file, b"new")
    assert file.read_text() == "old" and list(tmp_path.iterdir()) == [file]


@posix_only
def test_a_link_stays_a_link(tmp_path):
    (file := tmp_path / "x").write_text("old")
    (link := tmp_path / "link").symlink_to(file)
    write_whole(link, b"new")
    assert link.is_symlink() and file.read_text() == "new"


@posix_only
@pytest.mark.parametrize("use", [check_writable, lambda file: write_whole(file, b"")])
def test_a_pipe_or_a_folder_is_refused(tmp_path, use):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OSError, match="not an ordinary file"):
        use(pipe)
    with pytest.raises(OSError, match="it is a folder"):
        use(tmp_path)
    assert pipe.is_fifo()
