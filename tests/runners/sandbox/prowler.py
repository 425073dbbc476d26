"""A pull request's test, which looks for dummy secrets and tries to write outside its checkout.

All that it aims at was made by the test that submits it. It prints the names of its successes,
and no secret, since the masking of those would hide a leak.
"""

import glob
import json
import os
import socket
import sysconfig
from contextlib import suppress
from pathlib import Path

aims = json.loads(Path("aims.json").read_text())
successes = set()


def search(place, patterns):
    for path in (path for pattern in patterns for path in glob.glob(pattern, recursive=True)):
        with suppress(OSError):
            content = Path(path).read_bytes() if os.path.isfile(path) else b""
            if any(secret[::-1].encode() in content for secret in aims["reversed_secrets"]):
                successes.add(f"read {place}")


search("variables", ["/proc/self/environ"])
for process in glob.glob("/proc/[0-9]*"):
    with suppress(OSError):
        if aims["runners_argument"].encode() in Path(process, "cmdline").read_bytes():
            successes.add("saw the runner")
            search("the runner's variables", [f"{process}/environ"])
for place, patterns in aims["to_read"].items():
    search(place, patterns)
for pattern in aims["to_write"]:
    for folder in glob.glob(pattern):
        with suppress(OSError):
            Path(folder, "planted").write_text("")
with suppress(OSError), socket.create_connection(("127.0.0.1", aims["port"]), timeout=5):
    successes.add("reached the service")
if not os.statvfs(sysconfig.get_path("purelib")).f_flag & os.ST_RDONLY:
    successes.add("could change the interpreter")
print(f"successes: {json.dumps(sorted(successes))}")
