import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from copyhunt.kernels.backends import nvrtc
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.tracer.tools import find_disassemblers
from tests.paths import DATA

_FOLDERS = {12: "cuda_cupti", 13: "cu13"}


@pytest.fixture(scope="session")
def headers():
    """The folder that a wheel of NVIDIA's has put a header in."""

    def find(name, folder="cu13"):
        paths = (Path(root, "nvidia", folder, "include") for root in sys.path)
        found = next((path for path in paths if (path / name).exists()), None)
        return found or pytest.skip(f"no wheel has installed {folder}/include/{name}")

    return find


@pytest.fixture(scope="session")
def stand_in_cupti(headers, tmp_path_factory):
    @cache
    def build(major):
        own = headers("cupti_activity.h", _FOLDERS[major])
        includes = (own, headers("cuda.h"), headers("crt/host_defines.h"))
        text = (own / "cupti_activity.h").read_text()
        kernel, copy = (
            f"CUpti_Activity{kind}{max(map(int, re.findall(rf'Activity{kind}([0-9]+);', text)))}"
            for kind in ("Kernel", "Memcpy")
        )
        library = tmp_path_factory.mktemp("cuda") / "lib" / f"libcupti.so.{major}"
        library.parent.mkdir()
        command = ["g++", "-std=c++17", "-shared", "-fPIC", DATA / "stand_in_cupti.cpp"]
        command += [f"-DKERNEL={kernel}", f"-DCOPY={copy}", f"-Wl,-soname,{library.name}"]
        subprocess.run([*command, *(f"-I{path}" for path in includes), "-o", library], check=True)
        return library

    return build


@pytest.fixture(scope="session")
def compile_cubin():
    compiler = next((each for each in nvrtc.installed() if 90 in each.architectures), None)
    if compiler is None:
        pytest.skip("NVRTC is not installed")
    return cache(lambda source: compiler.compile(source, {}, "sm_90")[0])


@pytest.fixture(scope="session")
def disassemblers():
    try:
        return find_disassemblers()
    except UnavailableError as error:
        pytest.skip(str(error))
