import pytest

from copyhunt.home import cache_folder
from tests.subjects import CONFIG, CORRECT

pytestmark = pytest.mark.needs("git")


@pytest.mark.parametrize("has_bytecode", [True, False])
def test_bytecode_is_kept_only_for_packages_that_came_without(
    repo, tmp_path, monkeypatch, has_bytecode
):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    if not has_bytecode:
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path / "nothing"))
    repo.commit(python=CORRECT, config=CONFIG)
    assert not repo.run(("cast/float32>float32",), checks=("values",)).findings
    assert any(cache_folder("shared").rglob("numpy/*.pyc")) != has_bytecode
    assert not (tmp_path / "nothing").exists()
