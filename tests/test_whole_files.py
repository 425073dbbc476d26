import errno
import os
import subprocess
import sys
import threading

import pytest

from copyhunt.support.errors import MachineError
from copyhunt.support.whole_files import write_whole, writing_whole


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "rows.csv").write_text("old")
    with pytest.raises(MachineError, match="No space"), writing_whole(path) as file:
        file.write("new")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_link_and_a_mode_are_kept(tmp_path):
    (path := tmp_path / "private").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    write_whole(link, "new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=write_whole, args=(pipe, "new"), daemon=True).start()
    assert (pipe.read_text(), pipe.is_fifo()) == ("new", True)


@pytest.mark.needs("unshare")
def test_a_file_mounted_into_a_container_is_written(tmp_path):
    unshare = ["unshare", "--mount", "--map-root-user"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this user may not make a mount namespace")
    (outside := tmp_path / "outside").write_text("old")
    (inside := tmp_path / "inside").touch()
    write = "from copyhunt.support.whole_files import *; write_whole(Path('inside'), 'new')"
    shell = 'mount --bind outside inside && "$0" -c "$1"'
    subprocess.run([*unshare, "sh", "-c", shell, sys.executable, write], cwd=tmp_path, check=True)
    assert (outside.read_text(), sorted(tmp_path.iterdir())) == ("new", [inside, outside])
