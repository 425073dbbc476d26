"""Hunts through eight commits of examples/nvbench on a GPU. One is slower, and one over-reads."""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.planted_faults import commit_all
from benchmarks.real_hunt import copyhunt
from copyhunt.git import git

_EDITS = {
    3: ("THREADS = 256", "THREADS = 64"),
    # Without volatile, the compiler moves the load under the guard.
    6: (
        "if (i < count) values[i] *= factor;",
        "float old = *(volatile float*)(values + i);\n  if (i < count) values[i] = old * factor;",
    ),
}


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder, hashes = Path(scratch) / "example", []
        shutil.copytree(Path(__file__).parents[1] / "examples/nvbench", folder)
        git("init", "--quiet", cwd=folder)
        for number in range(9):
            source = folder / "scale.cu"
            source.write_text(source.read_text().replace(*_EDITS.get(number, ("", ""))) + "\n")
            commit_all(folder, f"Change {number}")
            hashes.append(git("rev-parse", "HEAD", cwd=folder))
        hunt, seconds = copyhunt(
            "hunt", hashes[0], hashes[-1], "--repo", str(folder), "--suite", "smoke"
        )
    for cause in hunt["causes"]:
        print([hashes.index(commit) for commit in cause["commits"]], cause["symptoms"])
    print(
        hunt["status"], f"in {seconds:.0f} s and {len(hunt['probes'])} probes", hunt["reason"] or ""
    )
    return int(hunt["commits"] != [hashes[number] for number in _EDITS])


if __name__ == "__main__":
    sys.exit(main())
