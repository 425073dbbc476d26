"""Runs a copyhunt command, and prints where its time goes.

    python -m benchmarks.time_to_verdict compare v0.6.0 v0.6.1 --repo Liger-Kernel

Each stage lasts from its line of progress until the next line, so the stages add up to the whole.
"""

import re
import subprocess
import sys
import time
from collections import Counter

_STAGE = re.compile(r"(?:.*: )?(.+)\.\.\.|(Probe) \d+ .*")


def main() -> int:
    command = [sys.executable, "-m", "copyhunt", *sys.argv[1:]]
    seconds: Counter[str] = Counter()
    stage, since = "starting", time.monotonic()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        for line in process.stderr:
            if found := _STAGE.fullmatch(line.strip()):
                now = time.monotonic()
                seconds[stage] += now - since
                stage, since = found[1] or "between probes", now
            if not (found and found[1]):
                print(f"{sum(seconds.values()):6.1f} s  {line}", end="", file=sys.stderr)
    seconds[stage] += time.monotonic() - since
    for name, taken in seconds.items():
        print(f"{taken:6.1f} s  {name}")
    print(f"{sum(seconds.values()):6.1f} s  in all")
    return process.returncode


if __name__ == "__main__":
    sys.exit(main())
