"""Where state lives."""

import getpass
import io
import os
import re
import tempfile
from pathlib import Path
from urllib.parse import unquote

from copyhunt.support.errors import InputError, MachineError
from copyhunt.support.text_files import read_text

SETTINGS_FILE = "settings.env"
SECRETS = ("COPYHUNT_TOKEN", "COPYHUNT_DATABASE_URL", "COPYHUNT_NOTIFY", "PGPASSWORD")

_SECRET_NAME = re.compile(r"(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|(API|ACCESS|SECRET|PRIVATE)_?KEY)$")
_PASSWORD_IN_URL = re.compile(r"://(?:[^/\s:]*:|(?=[^/\s:]{20,}@))([^/\s]+)@")  # or a bare token


def home() -> Path:
    path = _home_path()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {path}: {error.strerror}", "COPYHUNT_HOME") from error
    return path


def load_settings_file() -> None:
    """Gives cron the variables that must not stand in a crontab. The environment's own win."""
    if not os.path.isfile(path := _home_path() / SETTINGS_FILE):
        return
    from dotenv.parser import parse_stream  # a bare runner needs it only if it has this file

    for line in parse_stream(io.StringIO(read_text(path, 1 << 20).replace("\0", ""))):
        if line.error or (line.key and (line.value is None or "=" in line.key)):
            raise InputError(f"{path}, line {line.original.line}: write it as NAME=value")
        if line.key and line.value:
            os.environ.setdefault(line.key, line.value)


def _home_path() -> Path:
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return Path(os.environ.get("COPYHUNT_HOME") or f"{data}/copyhunt").expanduser().absolute()


def cache_folder(*names: str) -> Path:
    """A folder whose contents can be deleted at any time when no run is in progress."""
    path = private_folder("cache").joinpath(*names)
    path.mkdir(parents=True, exist_ok=True)
    return path


def private_folder(name: str) -> Path:
    """The home may have existed with any mode. Mirrors hold passwords, and reports hold logs."""
    path = home() / name
    path.mkdir(mode=0o700, exist_ok=True)
    if (status := path.stat()).st_mode & 0o077 and status.st_uid == os.getuid():
        path.chmod(0o700)
    return path


def temporary_folder() -> Path:
    """It holds all of this user's jobs' temporary files, so a sandbox can hide them at once."""
    path = Path(tempfile.gettempdir(), f"copyhunt-jobs-{os.getuid()}")
    path.mkdir(mode=0o700, exist_ok=True)
    if path.is_symlink() or path.stat().st_uid != os.getuid():
        raise MachineError(f"{path} belongs to another user: remove it, or set TMPDIR")
    return path


def secret_values(*addresses: str | None) -> set[str]:
    """Those in this process's variables, and the passwords in these addresses."""
    values = {v for name, v in os.environ.items() if name in SECRETS or _SECRET_NAME.search(name)}
    for text in (*os.environ.values(), *filter(None, addresses)):
        for password in _PASSWORD_IN_URL.findall(text):
            values |= {password, unquote(password)}
    return values


def variables_without_secrets() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in SECRETS}


def user_name() -> str:
    """In a container the user may have only a number."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"user {os.getuid()}"
