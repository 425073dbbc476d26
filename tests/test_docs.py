"""Fails when something that users can set or call is not in the manual."""

import dataclasses
import re

import pytest
from typer.main import get_command

from copyhunt import analysis, kernels
from copyhunt.cli import app
from copyhunt.config.argument_tables import ARGUMENT_EXAMPLES
from copyhunt.config.file import BenchmarkCommand, Limits, TimingConfig, parse_config
from copyhunt.config.file import TestCommand as Command
from copyhunt.config.operator_tables import OPERATOR_EXAMPLES
from copyhunt.config.subject import SubjectConfig
from copyhunt.config.suites import CHECKS, SUITES
from copyhunt.dashboards.pages import ROUTERS
from copyhunt.model.case import Array, CopyCase
from copyhunt.model.job import Requirements
from copyhunt.model.report import Thresholds
from copyhunt.runners.checking.selection import suite_cases
from copyhunt.runners.sandbox.variables import PASSED
from copyhunt.runners.workspace.built_in import OUR_COPY
from copyhunt.service.api.app import create_app
from copyhunt.service.settings import Settings
from copyhunt.service.store.database import open_database
from tests.paths import ROOT
from tests.runners.operators.declared.projects import cases_of
from tests.subjects import CONFIG


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def missing(names, text):
    """Those that start no code span. A word in prose or in an example is no mention."""
    prose = re.sub("```.*?```", "", text, flags=re.DOTALL)
    spans = re.findall("`([^`]+)`", prose)

    def is_mentioned(name):
        pattern = re.compile(rf"(copyhunt |GET |POST )?{re.escape(name)}($|[ (])")
        return any(map(pattern.match, spans))

    return [name for name in names if not is_mentioned(name)]


def test_a_key_is_missing_unless_the_page_names_it_as_code():
    text = "Its name is `entry`, or `a name b`.\n```toml\nname = 1\n```\n"
    assert missing(["name", "entry"], text) == ["name"]


def commands_and_options(command, path=()):
    for parameter in command.params:
        yield from (
            name for name in (*parameter.opts, *parameter.secondary_opts) if name.startswith("--")
        )
    for name, child in getattr(command, "commands", {}).items():
        yield " ".join((*path, name))
        yield from commands_and_options(child, (*path, name))


def test_commands_options_and_variables():
    sources = (
        path
        for folder in ("copyhunt", "kernels", "runners", "service")
        for path in (ROOT / folder).rglob("*.py")
    )
    variables = {
        name for path in sources for name in re.findall(r"COPYHUNT_[A-Z_]+", path.read_text())
    }
    variables |= {f"COPYHUNT_{name.upper()}" for name in Settings.model_fields}
    assert missing(commands_and_options(get_command(app)), page("cli")) == []
    assert missing(variables, page("configuration")) == []


def test_config_keys():
    def keys(*kinds):
        return [field.name for kind in kinds for field in dataclasses.fields(kind)]

    tables = (
        SubjectConfig,
        Limits,
        TimingConfig,
        Thresholds,
        Requirements,
        BenchmarkCommand,
        Command,
    )
    assert missing(keys(*tables), page("configuration")) == []
    assert missing(keys(CopyCase, Array), page("foreach-copy")) == []
    [example] = re.findall(r"```toml\n(.*?)```", page("foreach-copy"), re.DOTALL)
    assert parse_config(CONFIG + example).project_cases[0].name == "project/embedding"


def test_operator_keys_and_families():
    manual = page("operators")
    assert missing([*OPERATOR_EXAMPLES, *ARGUMENT_EXAMPLES], manual) == []
    example = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[0]
    cases = cases_of(example, "nightly")
    assert missing({case.family for case in cases}, manual) == []
    assert set(re.findall(r"layer_norm/[\w/=,-]+", manual)) <= {case.name for case in cases}


def test_routes():
    assert missing(create_app(open_database(), Settings()).openapi()["paths"], page("api")) == []


def test_pages():
    routes = (route for router in ROUTERS for route in router.routes if "GET" in route.methods)
    paths = (re.sub("{f.*}", "FINGERPRINT", re.sub("{\\w+_id}", "ID", r.path)) for r in routes)
    assert missing(paths, page("dashboard")) == []


def test_suites_families_and_checks():
    families = {case.family for case in suite_cases(OUR_COPY, "nightly", 0, on_gpu=True)}
    assert missing([*SUITES, *families, *CHECKS], page("checks")) == []


@pytest.mark.needs("g++")
def test_the_python_examples_run(capsys):
    assert missing(kernels.__all__, page("library")) == []
    scope = {}
    for example in re.findall(r"```python\n(.*?)```", page("library") + page("timing"), re.DOTALL):
        exec(example, scope)
    assert (scope["dsts"][1].tolist(), type(scope["result"])) == (
        [0, 1, 2, 3, 4],
        analysis.Comparison,
    )
    shown = re.findall(r"```text\n(.*?)```", page("library") + page("timing"), re.DOTALL)
    assert capsys.readouterr().out == "".join(shown)


def test_links_lead_somewhere():
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\(([\w/.-]+\.md)#?([\w-]*)\)", path.read_text()):
            headings = re.findall("(?m)^#+ (.*)", (path.parent / file).read_text())
            assert anchor in ("", *(h.lower().replace(" ", "-") for h in headings)), (path, anchor)
        for image in re.findall(r"\]\(([\w/.-]+\.png)\)", path.read_text()):
            assert (path.parent / image).is_file(), (path, image)


def test_the_architecture_page_matches_the_folders():
    text = page("architecture")
    described = dict(re.findall(r"(?m)^\| `([\w/]+)/` \| (.*)", text))
    tops = [ROOT / name for name in ("dashboards", "kernels", "migrations", "runners", "service")]
    tops += [path for path in subfolders(ROOT / "copyhunt") if not path.is_symlink()]
    for top in tops:
        named = re.findall(r"`(\w+)/`", described[str(top.relative_to(ROOT))])
        assert sorted(named) == [path.name for path in subfolders(top)], top
    for path in re.findall(r"`((?:copyhunt|kernels|runners|service)/[\w/.]+)`", text):
        assert (ROOT / path).exists(), path


def subfolders(folder):
    return sorted(path for path in folder.iterdir() if path.is_dir() and path.name != "__pycache__")


def test_the_variables_that_reach_the_sandbox():
    [listed] = re.findall(r"```text\n(.*?)```", page("sandbox"), re.DOTALL)
    assert tuple(listed.split()) == PASSED
