"""One release of a package, which a job can install in place of the one that a subject has."""

import re
from dataclasses import dataclass

# Neither can be taken for an option, a path, a URL or a second requirement.
PACKAGE_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,198}[A-Za-z0-9])?")
_VERSION = re.compile(r"[0-9][A-Za-z0-9.!+]{0,99}")


@dataclass(frozen=True)
class PackageRelease:
    package: str
    version: str
    find_links: str | None = None  # a folder of wheels, which pip reads besides its index

    def __post_init__(self) -> None:
        if not (PACKAGE_NAME.fullmatch(self.package) and _VERSION.fullmatch(self.version)):
            raise ValueError("a release is a package's name and one of its versions")

    @property
    def requirement(self) -> str:
        return f"{self.package}=={self.version}"

    @property
    def title(self) -> str:
        return f"{self.package} {self.version}"
