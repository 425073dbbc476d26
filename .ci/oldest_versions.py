"""Prints a pip constraint for the oldest allowed version of each library that copyhunt needs."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for text in (*project["dependencies"], *project["optional-dependencies"]["postgres"]):
    requirement = Requirement(text)
    [oldest] = [each.version for each in requirement.specifier if each.operator == ">="]
    print(f"{requirement.name}=={oldest}")
