"""Real wheels of a package `gears`, and a project whose one operator calls it."""

import subprocess
import zipfile

from copyhunt.packages.scripts.make_venv import make_venv

RIGHT = "def double(x):\n    return x + x\n"
WRONG = "def double(x):\n    return x + x + 1\n"
SLOW = "import time\n\ndef double(x):\n    time.sleep(0.002)\n    return x + x\n"
RAISING = "def double(x):\n    raise RuntimeError('the gears are stuck')\n"
UNIMPORTABLE = "import no_such_module\n"

OPERATOR = """
[[operators]]
name = "double"
entry = "mine:double"
reference = "checks:double"
args.x = { shape = ["n"], dtype = ["float32"] }
timed = [{ n = 64 }]
"""
SUBJECT = '[subject]\narrays = "numpy"\n'
FILES = {
    "mine.py": "import gears\n\ndef double(x):\n    return gears.double(x)\n",
    "checks.py": "def double(x):\n    return 2 * x\n",
}


def write_wheel(folder, version, code=RIGHT, *, name="gears", requires=()):
    info = f"{name}-{version}.dist-info"
    metadata = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    files = {
        f"{name}.py": code,
        f"{info}/METADATA": "\n".join(["Metadata-Version: 2.1", *metadata, ""]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD"))
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


class UsersEnvironment:
    """A virtual environment that sees our packages, so that nothing is downloaded."""

    def __init__(self, folder, wheels):
        make_venv(folder)
        self.folder, self.python, self._wheels = folder, folder / "bin/python", wheels

    def install(self, version):
        options = ["--no-index", f"--find-links={self._wheels}", f"gears=={version}"]
        command = [self.python, "-m", "pip", "install", *options]
        subprocess.run(command, check=True, capture_output=True)
