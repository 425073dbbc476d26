"""Finds the copyhunt.toml that a job runs under, and holds a head to its base's terms."""

from contextlib import suppress
from dataclasses import fields, replace
from functools import partial

from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.config.declaration import ArgumentSpec, ArraySpec, Declaration
from copyhunt.config.file import FILE_NAME, Config, parse_config
from copyhunt.config.recorded_calls import MAX_CALLS, CallsFile
from copyhunt.git import Repository
from copyhunt.git.overlays import with_overlay
from copyhunt.model.globs import matches
from copyhunt.model.job import Job
from copyhunt.model.report import Report
from copyhunt.runners.errors import BuildError
from copyhunt.runners.workspace.built_in import built_in_config
from copyhunt.runners.workspace.declared_modules import with_references
from copyhunt.support.errors import InputError


def read_config(job: Job) -> Config:
    own = _config_at(job, job.revision)
    if job.terms:
        with suppress(BuildError):  # a base that is broken sets no terms, and is a gap of its own
            return _under_terms(own, _config_at(job, job.terms), job.options.waived)
    return own


def with_borrowed_config(job: Job) -> Job:
    """A commit from before copyhunt.toml runs under the file and references of a later one."""
    source = job.options.config_from
    if source is None or job.repository is None or _text_at(job, job.revision) is not None:
        return job
    return replace(job, config=_text_at(job, source), options=replace(job.options, terms=source))


def content_of(job: Job, revision: str) -> str:
    """The commit whose files are run for a revision: itself, unless the job has an overlay."""
    if job.repository is None:
        return revision
    repository, overlay = Repository(job.repository), job.options.overlay
    sha = repository.resolve(revision)
    if overlay is None:
        return sha
    repository.resolve(overlay.revision)  # which a mirror may have to fetch
    return with_overlay(repository.path, sha, overlay)


def with_settings(report: Report, job: Job, used: Config) -> Report:
    """Records what the revision's own file says, so that a comparison can name a change."""
    own, settings = _config_at(job, job.revision), {}
    for table, content in vars(own).items():
        if isinstance(content, tuple):
            settings[table] = fingerprint(content)
        else:
            keys = (field.name for field in fields(content))
            settings |= {f"{table}.{key}": fingerprint(getattr(content, key)) for key in keys}
    return replace(
        report,
        thresholds=used.timing.thresholds,
        config_digest=fingerprint(_text_at(job, job.revision)) if job.repository else "",
        settings=settings,
        has_own_terms=used == own and job.options.config is None,
    )


def _under_terms(head: Config, base: Config, waived: tuple[str, ...]) -> Config:
    """The head keeps its build, its entry and its commands, and may add cases."""
    old_cases = {case.name for case in base.cases}
    sanitized = {test.name for test in base.tests if test.sanitize}
    return replace(
        head,
        subject=replace(head.subject, skip=base.subject.skip),
        limits=base.limits,
        timing=base.timing,
        cases=(*base.cases, *(case for case in head.cases if case.name not in old_cases)),
        tests=tuple(replace(t, sanitize=t.sanitize or t.name in sanitized) for t in head.tests),
        operators=tuple(
            each if _is_waived(each, waived) else _judged_as_before(each, base)
            for each in head.operators
        ),
    )


def _is_waived(operator: Declaration, globs: tuple[str, ...]) -> bool:
    """Whether the globs cover all of its cases, as `NAME/*` does."""
    return matches(f"{operator.name}/", globs)


def _judged_as_before(head: Declaration, base: Config) -> Declaration:
    """The base says what is right, unless the operator is new or takes other arguments."""
    names = [spec.name for spec in head.args]
    for old in base.operators:
        if old.name == head.name and [spec.name for spec in old.args] == names:
            return replace(
                head,
                reference=old.reference,
                inputs=old.inputs,
                judge=old.judge,
                check_texts=old.check_texts,
                propagates_nan=old.propagates_nan,
                gradients=head.gradients and old.reference is not None,
                is_bases=True,
                args=tuple(map(_with_values_of, head.args, old.args)),
                recording=_with_calls_of(head.recording, old.recording),
                layouts=old.layouts,
                is_random=old.is_random,
                refuses=old.refuses,
                overwrites=old.overwrites,
                tolerance=old.tolerance,
            )
    return head


def _with_calls_of(head: CallsFile | None, base: CallsFile | None) -> CallsFile | None:
    """The head may add calls, and drops only those with an argument that it no longer has."""
    if head is None or base is None:
        return head
    names = {argument.name for call in head.calls for argument in call.arguments}
    kept = [call for call in base.calls if names >= {each.name for each in call.arguments}]
    return replace(head, calls=tuple(dict.fromkeys((*kept, *head.calls)))[:MAX_CALLS])


def _with_values_of(head: ArgumentSpec, base: ArgumentSpec) -> ArgumentSpec:
    """These keys narrow what is checked without changing the name of any case."""
    if isinstance(head, ArraySpec) and isinstance(base, ArraySpec) and head.shape == base.shape:
        return replace(head, values=base.values, role=base.role, gradient=base.gradient)
    return head


def _config_at(job: Job, revision: str) -> Config:
    if job.repository is None:
        return built_in_config(job.subject or "")
    if (text := _text_at(job, revision)) is None:
        raise BuildError(
            f"the revision has no {FILE_NAME}, and the project has none to fall back on"
        )
    try:
        config = parse_config(text)
        if not config.operators:
            return config
        read = partial(Repository(job.repository).read, content_of(job, revision))
        return with_references(config, read)
    except InputError as error:
        raise BuildError(str(error)) from error


def _text_at(job: Job, revision: str) -> str | None:
    if job.options.config:
        return job.options.config.text
    repository = Repository(job.repository or "")
    text = repository.read(content_of(job, revision), FILE_NAME)
    return job.config if text is None else text
