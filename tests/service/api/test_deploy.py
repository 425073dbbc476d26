"""The files for Slurm, Docker Compose and Kubernetes, through those programs themselves."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import yaml

from tests.paths import ROOT
from tests.subjects import CORRECT, FEW_CASES

pytestmark = pytest.mark.slow

SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser={user}
SlurmdUser={user}
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
GresTypes=gpu
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16384 State=UNKNOWN
PartitionName=all Nodes={host} Default=YES State=UP
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def one_node_slurm():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        names = {"host": socket.gethostname().partition(".")[0], "user": getpass.getuser()}
        text = SLURM_CONF.format(folder=folder, ports=(free_port(), free_port()), **names)
        (folder / "slurm.conf").write_text(text)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(64))
        env = os.environ | {"SLURM_CONF": str(folder / "slurm.conf")}
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        munge = [
            "munged",
            "--foreground",
            "--force",
            *(f"--{k}={folder}/munge.{v}" for k, v in files.items()),
        ]
        for command in (munge, ["slurmctld", "-D"], ["slurmd", "-D"]):
            daemon = stack.enter_context(subprocess.Popen(command, env=env, cwd=folder))
            stack.callback(daemon.terminate)
            while not (folder / "munge.socket").exists() and daemon.poll() is None:
                time.sleep(0.05)
        yield env


@pytest.mark.needs("munged", "slurmctld", "slurmd", "sbatch", "scontrol", "g++")
def test_a_real_job_goes_through_slurm(service, repo, tmp_path):
    repo.commit(python=CORRECT, config=FEW_CASES)
    service.submit(suite="smoke")
    with one_node_slurm() as env:
        env |= {"COPYHUNT_TOKEN": service.tokens["runner"], "COPYHUNT_PYTHON": sys.executable}
        options = ["--wait", "--gres=none", f"--output={tmp_path}/log"]
        script = ["deploy/runner.sbatch", "--server", service.url, "--device", "host"]
        subprocess.run(["sbatch", *options, *script], cwd=ROOT, env=env, timeout=300, check=True)
        job = subprocess.check_output(["scontrol", "show", "job"], env=env, text=True).split()
    assert {"CPUs/Task=4", "MinMemoryNode=16G"} <= set(job)
    assert service.get("/runs/1").json()["outcome"] == "clean"
    assert "run 1: clean" in (tmp_path / "log").read_text()


def compose(**env):
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    # Docker comes without Compose on some systems.
    if not shutil.which(program[0]) or subprocess.run([*program, "version"]).returncode:
        pytest.skip("Docker Compose is not installed")
    command = [*program, "--env-file=/dev/null", "--profile=*", "config", "--format=json"]
    env["PATH"] = os.environ["PATH"]
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def test_compose_is_valid_and_has_no_default_password():
    assert "choose a password" in compose().stderr
    services = json.loads(compose(POSTGRES_PASSWORD="chosen").stdout)["services"]
    assert sorted(services) == ["postgres", "runner-cuda12", "runner-cuda13", "service"]
    assert all(each["healthcheck"]["test"] and each["volumes"] for each in services.values())
    assert services["service"]["ports"][0]["host_ip"] == "127.0.0.1"
    assert "chosen" not in json.dumps(services["runner-cuda13"])


@pytest.mark.needs("kubectl")
def test_the_kubernetes_manifests_build():
    built = subprocess.check_output(["kubectl", "kustomize", ROOT / "deploy/kubernetes"])
    objects = {each["kind"]: each for each in yaml.safe_load_all(built)}
    assert objects.keys() == {"CronJob", "Deployment", "Service"}
    pod = objects["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    resources = pod["containers"][0]["resources"]
    assert resources["requests"].keys() == {"cpu", "memory"}
    assert resources["limits"]["memory"] == resources["requests"]["memory"]
    assert pod["hostname"] == objects["CronJob"]["metadata"]["name"]
