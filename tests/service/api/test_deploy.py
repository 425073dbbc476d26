"""The files for Slurm, Docker Compose and Kubernetes, through those programs themselves."""

import getpass
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import yaml

from copyhunt import __version__
from tests.paths import ROOT
from tests.subjects import CORRECT, FEW_CASES, command, copyhunt, copyhunt_json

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
        for line in (munge, ["slurmctld", "-D"], ["slurmd", "-D"]):
            daemon = stack.enter_context(subprocess.Popen(line, env=env, cwd=folder))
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


def compose_services(**env):
    return json.loads(compose(**env).stdout)["services"]


def test_compose_has_no_default_password_and_a_second_host_starts_no_service():
    assert compose_services()["postgres"]["environment"]["POSTGRES_PASSWORD"] == ""
    services = compose_services(POSTGRES_PASSWORD="chosen", COPYHUNT_SERVER="https://hunt.example")
    assert sorted(services) == ["postgres", "runner-cuda12", "runner-cuda13", "service"]
    assert all(each["healthcheck"]["test"] and each["volumes"] for each in services.values())
    assert services["service"]["ports"][0]["host_ip"] == "127.0.0.1"
    runner = services["runner-cuda13"]
    assert "chosen" not in json.dumps(runner)
    assert runner["environment"]["COPYHUNT_SERVER"] == "https://hunt.example"
    assert "depends_on" not in runner


def image_command(target):
    stages = re.split(r"(?m)^FROM .* AS ", (ROOT / "deploy/Dockerfile").read_text())
    [stage] = [each for each in stages if each.startswith(target)]
    program, *arguments = json.loads(re.search(r"(?m)^CMD (.*)", stage)[1])
    assert program == "copyhunt"
    return arguments


@pytest.mark.needs("g++")
def test_composes_settings_take_an_empty_store_to_a_finished_run(postgres, repo, tmp_path):
    """As plain processes. Only the addresses and the homes differ from those of containers."""
    repo.commit(python=CORRECT, config=FEW_CASES)
    port, services = str(free_port()), compose_services(POSTGRES_PASSWORD="chosen")
    url = f"http://127.0.0.1:{port}"
    own = {
        "COPYHUNT_HOME": str(tmp_path / "service"),
        "COPYHUNT_DATABASE_URL": postgres.new_database(),
    }
    env = os.environ | services["service"]["environment"] | own
    serve = command(*image_command("service"), "--host", "127.0.0.1", "--port", port)
    _, _, *check = services["service"]["healthcheck"]["test"]
    check = [sys.executable, *(part.replace("8000", port) for part in check)]
    with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE, text=True) as service:
        try:
            link = [service.stdout.readline() for _ in range(2)][1].split()[-1]
            while subprocess.run(check, capture_output=True).returncode:
                assert service.poll() is None
            copyhunt_json("project", "add", "mine", f"file://{repo.path}", env=env)
            token = copyhunt_json("token", "create", "--scope", "runner", env=env)["token"]
            copyhunt_json(
                "submit", "main", "--project=mine", "--suite=smoke", "--server", url, env=env
            )
            runner = compose_services(COPYHUNT_SERVER=url, COPYHUNT_RUNNER_TOKEN=token)[
                "runner-cuda13"
            ]
            env = os.environ | runner["environment"] | {"COPYHUNT_HOME": str(tmp_path / "runner")}
            without_gpu = copyhunt(*image_command("runner"), env=env | {"CUDA_VISIBLE_DEVICES": ""})
            assert without_gpu.returncode, without_gpu.stderr
            copyhunt_json(*image_command("runner"), "--device", "host", "--drain", env=env)
            with httpx.Client(base_url=url, trust_env=False) as browser:
                browser.get(link)
                assert browser.get("/api/v1/runs/1").json()["outcome"] == "clean"
        finally:
            service.terminate()


def kubernetes_objects(folder):
    built = subprocess.check_output(["kubectl", "kustomize", ROOT / "deploy" / folder])
    return {each["kind"]: each for each in yaml.safe_load_all(built)}


@pytest.mark.needs("kubectl")
def test_the_kubernetes_manifests_build():
    objects = kubernetes_objects("kubernetes")
    assert objects.keys() == {"CronJob", "Deployment", "Service"}
    pod = objects["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    [runner] = pod["containers"]
    assert runner["resources"]["requests"].keys() == {"cpu", "memory"}
    assert runner["resources"]["limits"]["memory"] == runner["resources"]["requests"]["memory"]
    assert pod["hostname"] == objects["CronJob"]["metadata"]["name"]
    assert runner["image"] == f"registry.example/copyhunt-runner:{__version__}-cuda12"
    env = os.environ | {"COPYHUNT_TOKEN": "dummy", "CUDA_VISIBLE_DEVICES": ""}
    arguments = [*runner["args"][1:-1], f"http://127.0.0.1:{free_port()}"]
    assert "cuda:0" in copyhunt(*arguments, env=env).stderr


@pytest.mark.needs("kubectl")
def test_the_autoscaler_reads_a_number_at_zero_too(service):
    scaled = kubernetes_objects("keda")["ScaledJob"]["spec"]
    assert scaled["jobTargetRef"]["template"]["spec"]["containers"][0]["name"] == "runner"
    trigger, waiting = scaled["triggers"][0]["metadata"], []
    for _ in range(2):
        waiting.append(
            service.http.get(httpx.URL(trigger["url"]).path).json()[trigger["valueLocation"]]
        )
        service.submit(targets=["V100"])
    assert waiting == [0, 1]
    assert 'copyhunt_active_alerts{kind="slowdown"} 0' in service.http.get("/metrics").text


@pytest.mark.needs("bash")
def test_the_gitlab_example_submits_a_merge_request(service, repo, tmp_path):
    job = yaml.safe_load((ROOT / "examples/gitlab-ci.yml").read_text())["copyhunt"]
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "COPYHUNT_SERVER": service.url,
        "COPYHUNT_TOKEN": service.tokens["submit"],
        "CI_COMMIT_SHA": repo.commit(),
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "CI_PROJECT_NAME": "mine",
    }
    script = f"{job['script'][-1]} --timeout 0"
    assert subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env).returncode == 3
    assert service.get("/runs/1").json()["revision"] == env["CI_COMMIT_SHA"]
    artifacts = [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]]
    assert all((tmp_path / name).exists() for name in artifacts)
