"""The programs that a build's virtual environment takes over from the subject's interpreter."""

import subprocess

from copyhunt.packages.scripts.make_venv import make_venv

STARTS_ITSELF = """
import multiprocessing, os, subprocess, sys

def main():
    if sys.argv[1:] == ["again"]:
        return print(sys.prefix)
    script = os.path.realpath(sys.argv[0])  # as Meson finds itself
    subprocess.run([script, "again"], check=True)
    subprocess.run([sys.executable, script, "again"], check=True)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(os.getpid)
"""


def test_an_inherited_program_can_start_itself_again(tmp_path, monkeypatch):
    (info := tmp_path / "packages/tool-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: tool\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[console_scripts]\ntool = tool:main\n")
    (info.parent / "tool.py").write_text(STARTS_ITSELF)
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    make_venv(environment := tmp_path / "the team's \\Unix folder")
    ran = subprocess.run([environment / "bin/tool"], capture_output=True, text=True, cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.splitlines() == [str(environment)] * 2
