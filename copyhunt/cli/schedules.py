"""Writes the present `nightly` command so that cron or systemd can run it."""

import os
import shlex
import sys
from pathlib import Path

import copyhunt
from copyhunt.cli.output import err
from copyhunt.home import SECRETS, SETTINGS_FILE, home

_PRINTING = ("--print-crontab", "--print-systemd", "--json")
_KEPT = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "CUDA_", "XDG_CACHE_HOME", "COPYHUNT_")


def crontab_line() -> str:
    return "0 2 * * * " + shlex.join(_command()).replace("%", r"\%")


def systemd_units() -> str:
    def quoted(word: str) -> str:
        for old, new in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("$", "$$")):
            word = word.replace(old, new)
        return f'"{word}"'

    return f"""\
# ~/.config/systemd/user/copyhunt-nightly.service
[Service]
Type=oneshot
ExecStart={" ".join(map(quoted, _command()))}
SuccessExitStatus=1

# ~/.config/systemd/user/copyhunt-nightly.timer
[Timer]
OnCalendar=02:00
Persistent=true

[Install]
WantedBy=timers.target"""


def _command() -> list[str]:
    settings = {k: v for k, v in os.environ.items() if k.startswith(_KEPT) and k not in SECRETS}
    settings["COPYHUNT_HOME"] = str(home())
    beside = Path(copyhunt.__file__).parent.parent
    if (beside / "pyproject.toml").exists():  # a bare checkout is found only from its own folder
        settings["PYTHONPATH"] = os.pathsep.join(
            filter(None, (str(beside), settings.get("PYTHONPATH")))
        )
    if secrets := [name for name in SECRETS if os.environ.get(name)]:
        err.print(
            f"Left out as secret: {', '.join(secrets)}. Set them in {home() / SETTINGS_FILE}."
        )
    arguments = [argument for argument in sys.argv[1:] if argument not in _PRINTING]
    assignments = (f"{name}={value}" for name, value in sorted(settings.items()))
    return ["/usr/bin/env", *assignments, sys.executable, "-m", "copyhunt", *arguments]
