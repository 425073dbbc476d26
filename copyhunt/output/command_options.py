"""A job's options as the command line takes them."""

from copyhunt.model.job import Overlay
from copyhunt.model.release import PackageRelease


def overlay_options(overlay: Overlay | None) -> list[str]:
    if overlay is None:
        return []
    return [*(f"--overlay={path}" for path in overlay.paths), "--overlay-from", overlay.revision]


def release_options(release: PackageRelease | None) -> list[str]:
    if release is None:
        return []
    links = ["--find-links", release.find_links] if release.find_links else []
    return ["--package", release.requirement, *links]
