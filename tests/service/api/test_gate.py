import json
import os
import subprocess
from xml.etree import ElementTree

import pytest

from tests import forked
from tests.paths import ROOT
from tests.subjects import copyhunt_json


def gate(world, tmp_path, revision, *options):
    env = os.environ | {
        "COPYHUNT_TOKEN": world.service.tokens["submit"],
        "COPYHUNT_SERVER": world.service.url,
    }
    files = ("--markdown", tmp_path / "comment.md", "--junit", tmp_path / "junit.xml")
    arguments = ("submit", revision, "--project", "mine", "--target", "H100", "--wait", "--json")
    process = forked.start((*arguments, *files, *options), ROOT, env, [tmp_path / "answer.json"])
    while process.is_alive():
        world.work()
        process.join(0.1)
    verdict = json.loads((tmp_path / "answer.json").read_text())["verdict"]
    suite = ElementTree.parse(tmp_path / "junit.xml").getroot()[0]
    return process.exitcode, verdict, int(suite.get("failures")), int(suite.get("errors"))


@pytest.mark.slow
def test_a_pull_request_is_judged_by_what_it_adds_to_its_merge_base(world, tmp_path):
    world.push(fault="a")
    world.git("switch", "--create", "topic")
    harmless, slow, faulty, unchecked = (
        world.push(**change)
        for change in ({}, {"one": 1.1}, {"one": 1, "fault": "a|"}, {"unchecked": True})
    )
    world.git("switch", "main")
    world.push(fault="", two=0.5)  # main has since got better, which is not the branch's fault
    assert gate(world, tmp_path, harmless) == (0, "passed", 0, 0)
    assert gate(world, tmp_path, slow) == (1, "worse", 1, 0)
    assert "| `time/one` | slower | 1." in (tmp_path / "comment.md").read_text()
    assert gate(world, tmp_path, faulty) == (1, "worse", 1, 0)
    assert "**New:** `Illegal read of 4 bytes, |.cu:3`" in (tmp_path / "comment.md").read_text()
    assert gate(world, tmp_path, unchecked) == (3, "not_checked", 0, 1)
    assert gate(world, tmp_path, unchecked, "--accept", "memcheck") == (0, "passed", 0, 0)
    assert gate(world, tmp_path, "main", "--target", "V100", "--timeout", 4)[:2] == (
        3,
        "not_checked",
    )


def test_without_wait_it_only_queues(service):
    env = os.environ | {"COPYHUNT_TOKEN": service.tokens["submit"]}
    answer = copyhunt_json("submit", "main", "--server", service.url, "--project", "mine", env=env)
    assert [run["status"] for run in answer["runs"]] == ["queued"]


@pytest.mark.needs("actionlint")
def test_the_workflow_example():
    result = subprocess.run(
        ["actionlint", "examples/github-actions.yml"], cwd=ROOT, capture_output=True
    )
    assert (result.returncode, result.stdout) == (0, b"")
