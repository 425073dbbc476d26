"""Makes a virtual environment that sees every package of the interpreter that runs this file.

Pip then finds PyTorch already there, and changes nothing outside the new environment. A plain
--system-site-packages cannot do this, because it looks past a virtual environment to its base.
"""

import shlex
import site
import sys
import sysconfig
import venv
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

# A Python script, since tools such as Meson start their own file again. The shell starts it,
# because a first line cannot hold a path that is long or has spaces. Python reads the shell's
# part as a string.
_SCRIPT = '''#!/bin/sh
shell_part=r""":"
exec {python} -P "$0" "$@"
"""
import pkgutil
import sys

if __name__ == "__main__":
    sys.exit(pkgutil.resolve_name({function!r})())
'''


def make_venv(folder: Path) -> None:
    venv.create(folder, symlinks=True, with_pip=find_spec("pip") is None)
    inherited = site.getsitepackages()
    if site.ENABLE_USER_SITE:
        inherited.insert(0, site.getusersitepackages())
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    # These files are read in order of name, and the revision's own must come first.
    lines = [f"import site; site.addsitedir({path!a})\n" for path in inherited]
    (packages / "~inherited.pth").write_text("".join(lines))
    for script in entry_points(group="console_scripts"):
        _write_script(folder / "bin", script.name, f"{script.module}:{script.attr}")


def _write_script(folder: Path, name: str, function: str) -> None:
    """The inherited `pip` and `pytest` name the old interpreter in their first line."""
    if (path := folder / Path(name).name).exists():
        return
    python = shlex.quote(str(folder / "python"))
    path.write_text(_SCRIPT.format(python=python, function=function))
    path.chmod(0o755)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - this is the subject's Python, not ours
        sys.exit("Python 3.11 or newer is needed")
    make_venv(Path(sys.argv[1]))
