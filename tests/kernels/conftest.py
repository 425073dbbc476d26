import pytest

from copyhunt.kernels.planning import variant
from tests.kernels.rigs import rig_for

RIGS = [
    pytest.param("numpy", marks=pytest.mark.needs("g++")),
    pytest.param("torch-cpu", marks=pytest.mark.needs("g++")),
    pytest.param("cupy", marks=pytest.mark.gpu),
    pytest.param("torch-cuda", marks=pytest.mark.gpu),
]


@pytest.fixture(params=RIGS, scope="session")
def rig(request):
    return rig_for(request.param)


@pytest.fixture(params=RIGS[0::2], scope="session")
def array_rig(request):
    """NumPy on the host and CuPy on a GPU: the libraries that allow any strides."""
    return rig_for(request.param)


@pytest.fixture(params=RIGS[1::2], scope="session")
def torch_rig(request):
    return rig_for(request.param)


@pytest.fixture
def always_specialise(monkeypatch):
    """Gives small copies the code that only large ones get."""
    monkeypatch.setattr(variant, "WORTH_SPECIALISING", 1)
