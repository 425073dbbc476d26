"""One real fault through a series of nights, with a real runner."""

import os

import pytest

from copyhunt.git import git
from tests.subjects import GUARDED, NATIVE, NATIVE_CONFIG, OVER_READING, copyhunt_json

pytestmark = [pytest.mark.slow, pytest.mark.needs("g++")]

FEW = 'skip = ["[cmot]*", "list/*", "*float16*"]\n'


def night(service):
    service.submit("main", suite="smoke", targets=["host"])
    env = os.environ | {"COPYHUNT_TOKEN": service.tokens["runner"]}
    copyhunt_json("runner", "--server", service.url, "--device", "host", "--drain", env=env)
    alerts = service.get("/alerts").json()["alerts"][::-1]
    return [(alert["title"], alert["state"], alert["commits"]) for alert in alerts]


def test_a_fault_keeps_its_alert_and_its_culprit_until_it_is_really_fixed(service, repo):
    repo.commit(python=NATIVE, cpp=GUARDED, config=NATIVE_CONFIG + FEW)
    assert night(service) == []
    culprit = repo.commit(cpp=OVER_READING)
    repo.commit()
    assert night(service) == [("Illegal read of 4 bytes, copy.cpp:3", "open", [culprit])]

    repo.commit(cpp=OVER_READING.replace("= src[i]", "= *(src + i)"))
    assert night(service) == [("Illegal read of 4 bytes, copy.cpp:3", "open", [culprit])]
    git("mv", "copy.cpp", "moved.cpp", cwd=repo.path)
    repo.commit(config=NATIVE_CONFIG.replace("copy.cpp", "moved.cpp") + FEW)
    moved = ("Illegal read of 4 bytes, moved.cpp:3", "open", [culprit])
    assert night(service) == [moved]
    [run] = [r for r in service.get("/runs").json()["runs"] if r["origin"] == "submit"][:1]
    [finding] = service.get(f"/runs/{run['id']}").json()["findings"]
    page = service.http.get(f"/runs/{run['id']}/findings/{finding['fingerprint']}").text
    assert "/alerts/1" in page

    hiding = "        if dst.size % 4:\n            raise ValueError('odd')\n        pointers ="
    hider = repo.commit(python=NATIVE.replace("        pointers =", hiding))
    assert night(service) == [moved, ("Error, mycopy.py:11", "open", [hider])]
    repo.commit(python=NATIVE)
    assert [state for _, state, _ in night(service)] == ["open", "fixed"]
    repo.commit(files={"moved.cpp": GUARDED})
    assert [state for _, state, _ in night(service)] == ["fixed", "fixed"]
