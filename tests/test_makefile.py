import os
import subprocess

import pytest

from tests.paths import ROOT


@pytest.mark.needs("make")
@pytest.mark.parametrize(
    ("listing", "requirement"),
    [
        ("", ".[test]"),
        ("NVIDIA-SMI has failed", ".[test]"),
        ("9.0, 580.178.04", ".[test,cuda13]"),
        ("12.0, 590.1", ".[test,cuda13]"),
        ("9.0, 550.54.15", ".[test,cuda12]"),
        ("7.0, 580.178.04", ".[test,cuda12]"),
        ("9.0, 580.178.04\n7.0, 580.178.04", ".[test,cuda12]"),
    ],
)
def test_the_extra_follows_the_gpu_and_its_driver(tmp_path, listing, requirement):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    command = ["make", "--dry-run", "test", f"VENV={tmp_path}/venv"]
    assert f"--editable '{requirement}'" in subprocess.check_output(
        command, cwd=ROOT, env=env, text=True
    )
