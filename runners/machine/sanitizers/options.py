"""The options that each version of compute-sanitizer is given."""

from pathlib import Path

Version = tuple[int, ...]

POOL_OFF = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
# Defaults differ between versions, so everything that matters is spelled out.
_OPTIONS = (
    "--destroy-on-device-error=kernel",  # keeps the context, so later cases still run
    "--report-api-errors=no",  # libraries provoke and handle these on purpose
    "--show-backtrace=device",
    "--launch-timeout=0",  # an import can outlast the default of 10 s, and we have our own limits
)
_TOOL_OPTIONS = {
    "memcheck": ("--padding=4096",),  # or an overrun lands unseen in the next allocation
    "initcheck": ("--check-api-memory-access=no",),  # copying a struct's padding is harmless
}
_FIRST_WITH_STRIP_PATHS = (2025, 1)  # CUDA 12.8; older ones refuse to start with it


def options_for(version: Version, tool: str, log: Path) -> list[str]:
    log_pattern = str(log).replace("%", "%%")
    options = [f"--tool={tool}", f"--log-file={log_pattern}", *_OPTIONS]
    options += _TOOL_OPTIONS.get(tool, ())
    if version >= _FIRST_WITH_STRIP_PATHS:
        options.append("--strip-paths=no")
    return options
