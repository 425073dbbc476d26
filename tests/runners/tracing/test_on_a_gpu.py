import pytest

from benchmarks.explained_slowdowns import build_repository
from benchmarks.slowdowns.plants import PLANTS
from tests.subjects import copyhunt


@pytest.mark.gpu
def test_a_hunt_explains_a_declared_operator(tmp_path):
    pytest.importorskip("cupy")
    plants = [plant for plant in PLANTS if plant.subject == "damp"]
    commits = build_repository(plants, tmp_path / "project")
    options = ("--suite", "smoke", "--case", "*/time/*")
    output = " ".join(copyhunt("hunt", *commits, *options, cwd=tmp_path / "project").stdout.split())
    assert "double-precision instructions where it had none (kernels.cu:30)" in output
