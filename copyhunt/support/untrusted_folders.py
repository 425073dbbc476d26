"""Reads and deletes in a folder where others' code may have left links, pipes or odd modes."""

import errno
import os
import shutil
import stat
import subprocess
from pathlib import Path
from typing import BinaryIO


def open_within(folder: Path, path: Path) -> BinaryIO:
    """Raises OSError unless it is a plain file, and is in the folder wherever its links lead."""
    file = open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb")  # noqa: SIM115
    # Asked of the open file, since a link could be changed between a check and the opening.
    real = Path(os.readlink(f"/proc/self/fd/{file.fileno()}"))
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode) and real.is_relative_to(folder.resolve()):
        return file
    file.close()
    raise OSError(errno.EACCES, "it leads out of its folder, or is no plain file", str(path))


def remove(path: Path) -> None:
    """A file, a link or a whole folder, if it is there."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        subprocess.run(["chmod", "-R", "u+rwX", path], check=False)  # which follows no link
        shutil.rmtree(path)
