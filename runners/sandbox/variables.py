"""The variables of a runner that reach the code in its sandbox."""

import os
from fnmatch import fnmatchcase

from copyhunt.home import SECRETS
from copyhunt.support.errors import InputError
from copyhunt.support.masking import redact

SETTING = "COPYHUNT_SANDBOX_VARIABLES"

# docs/sandbox.md lists these for operators, and a test holds the two equal.
PASSED = (
    *("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "LANG", "LC_*", "TZ"),
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "LIBRARY_PATH"),
    *("CMAKE_PREFIX_PATH", "PKG_CONFIG_PATH", "MAX_JOBS", "OMP_NUM_THREADS"),
    *("CUDA_HOME", "CUDA_PATH", "CUDA_DEVICE_ORDER", "CUDA_MODULE_LOADING", "NVCC_*_FLAGS"),
    *("TORCH_CUDA_ARCH_LIST", "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF", "COPYHUNT_NVRTC"),
    *("PIP_*", "*_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"),
)
_NEVER_BY_PATTERN = ("PIP_CONFIG_FILE", "PIP_CLIENT_CERT", "PIP_CACHE_DIR", "PIP_LOG")


def passed_variables() -> dict[str, str]:
    """Those of our list that hold no password, and those that the operator has named."""
    named = os.environ.get(SETTING, "").replace(",", " ").split()
    if secrets := set(named).intersection(SECRETS):
        raise InputError(f"{min(secrets)} is never passed on", SETTING)
    return {
        name: value
        for name, value in os.environ.items()
        if name in named or (_is_listed(name) and redact(value) == value)
    }


def _is_listed(name: str) -> bool:
    return name not in _NEVER_BY_PATTERN and any(fnmatchcase(name, each) for each in PASSED)
