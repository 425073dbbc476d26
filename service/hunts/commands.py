"""The commands with which a person goes on from a hunt's answer."""

import shlex
from collections.abc import Collection, Sequence
from glob import escape

from packaging.version import Version

from copyhunt.analysis.environments import Changes
from copyhunt.analysis.symptoms import Symptom
from copyhunt.config.suites import CHECKS
from copyhunt.model.report import VALUES
from copyhunt.output.command_options import overlay_options
from copyhunt.packages.releases import release_named
from copyhunt.service.results.reports import load_outline
from copyhunt.service.store.models import Hunt, Run
from copyhunt.support.errors import InputError
from copyhunt.support.masking import redact

_MAX_COMMANDS, _MAX_CASES = 10, 3


def release_commands(
    good: Run, its_cases: Collection[str], symptoms: Sequence[Symptom], changes: Changes
) -> tuple[str, ...]:
    """They repeat the good run, in only the cases and checks that show the symptoms."""
    options = [*_place_of(good, with_revision=True), *_narrowing(its_cases, symptoms)]
    hunts = [_releases(name, *versions) for name, versions in changes.items()]
    commands = [shlex.join(["copyhunt", "hunt", *each, *options]) for each in hunts if each]
    return tuple(commands[:_MAX_COMMANDS])


def comparing_command(
    hunt: Hunt, probe: Run, old: str, new: str, symptoms: Sequence[Symptom]
) -> str:
    """It compares two commits or releases as the probe ran, in the cases that show the symptoms."""
    options = _place_of(probe, with_revision=bool(hunt.versions))
    if release := hunt.options.release:
        options += ["--package", release.package]
        options += ["--find-links", release.find_links] if release.find_links else []
    if hunt.options.python:
        options += ["--python", hunt.options.python]
    if hunt.options.config:
        options += ["--config", hunt.options.config.path]
    options += overlay_options(hunt.options.overlay)
    options += _narrowing(set(load_outline(probe).cases), symptoms)
    return shlex.join(["copyhunt", "compare", old, new, *options])


def _releases(package: str, old: str | None, new: str | None) -> list[str]:
    """Empty if there are none to hunt through."""
    if package == "python" or old is None or new is None:
        return []
    try:
        good, bad = (release_named(package, version, None, "version") for version in (old, new))
    except InputError:  # a runner sent these, and they go into someone's shell
        return []
    is_downgrade = Version(bad.version) < Version(good.version)
    fixed = ["--fixed"] if is_downgrade else []
    return ["--package", good.package, good.version, bad.version, *fixed]


def _place_of(run: Run, *, with_revision: bool) -> list[str]:
    target, project = run.reported_target, run.revision.project
    options = ["--subject", project.subject or ""]
    if project.repository:
        options = ["--repo", redact(project.repository)]
        options += ["--rev", run.revision.short_name] if with_revision else []
    options += ["--suite", run.suite, "--seed", str(run.seed)]
    options += ["--device", "host" if target.is_host else "cuda:0"]
    return options if target.is_native else [*options, "--arch", target.compiled_for or ""]


def _narrowing(known_cases: Collection[str], symptoms: Sequence[Symptom]) -> list[str]:
    options = []
    cases = dict.fromkeys(case for symptom in symptoms for case in symptom.cases)
    timed = {symptom.cases[0] for symptom in symptoms if symptom.kind == "slowdown"}
    for case in [case for case in cases if case in known_cases or case in timed][:_MAX_CASES]:
        options += ["--case", escape(case)]
    for check in dict.fromkeys(s.detector if s.detector in CHECKS else VALUES for s in symptoms):
        options += ["--check", check]
    return options if timed else [*options, "--rounds", "0"]
