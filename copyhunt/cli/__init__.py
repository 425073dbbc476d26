"""The command line.

Commands import the service inside their bodies, so that a runner starts without its libraries.
"""

import errno
import io
import os
import signal
import stat
import sys
import traceback
from typing import Annotated

import typer

from copyhunt import __version__
from copyhunt.cli.commands import (
    backup,
    cases,
    compare,
    demo,
    doctor,
    export,
    hunt,
    import_,
    init,
    nightly,
    project,
    prune,
    record,
    repro,
    restore,
    run,
    runner,
    serve,
    submit,
    token,
    upload,
)
from copyhunt.cli.output import Exit, fail
from copyhunt.home import load_settings_file
from copyhunt.runners.machine.devices import GpuError
from copyhunt.runners.worker.api import ServiceAwayError
from copyhunt.support.errors import InputError, MachineError

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    *(init.init, record.record, run.run, cases.cases, compare.compare, hunt.hunt, repro.repro),
    *(demo.demo, doctor.doctor, serve.serve, runner.runner, nightly.nightly, submit.submit),
    *(export.export, upload.upload, backup.backup, restore.restore, prune.prune),
):
    app.command()(command)
app.command("import")(import_.import_file)
app.add_typer(project.project, name="project")
app.add_typer(token.token, name="token")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Check and time GPU kernels across git revisions, and find the commit that broke one."""


def _hang_up(*_: object) -> None:
    # A terminal that closes sends it twice, and the second would cut the cleaning up short.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for descriptor in (1, 2):  # writing to it would fail, and turn the exit status into 1
        if stat.S_ISCHR(os.fstat(descriptor).st_mode):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    raise KeyboardInterrupt


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that children are cleaned up
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, _hang_up)
    os.environ.setdefault("PATH", os.defpath)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack our marks
    try:
        load_settings_file()
        app(prog_name="copyhunt")
    except InputError as error:
        fail(str(error), Exit.BAD_INPUT, as_json="--json" in sys.argv)
    except (ServiceAwayError, GpuError, MachineError) as error:
        fail(str(error), Exit.NOT_CHECKED, as_json="--json" in sys.argv)
    except Exception as error:  # Python's own status, 1, would mean that a fault was found
        if isinstance(error, OSError) and error.errno in _OUT_OF_SPACE:
            problem = f"cannot write {error.filename or 'a file'}: {error.strerror}"
            fail(problem, Exit.NOT_CHECKED, as_json="--json" in sys.argv)
        traceback.print_exc()
        fail(f"{type(error).__name__}: {error}", Exit.NOT_CHECKED, as_json="--json" in sys.argv)
