"""The command that reproduces a finding. It carries the case, so it works on any machine."""

import base64
import json
import shlex
import zlib

from copyhunt.model.case import Case
from copyhunt.model.job import Job
from copyhunt.model.report import Finding, Report
from copyhunt.output.command_options import overlay_options, release_options
from copyhunt.support.errors import InputError
from copyhunt.support.masking import redact
from copyhunt.support.plain import from_plain, to_plain

_MAX_TOKEN_CHARACTERS = 8000
_MAX_CASE_BYTES = 16 << 20


def repro_command(job: Job, report: Report, finding: Finding) -> str:
    target = report.target
    subject = ["--subject", job.subject or ""]
    if job.repository:
        subject = ["--repo", redact(job.repository), "--rev", job.revision]
    options = [*subject, "--device", "host" if target.is_host else "cuda:0"]
    if not target.is_native:
        options += ["--arch", target.compiled_for or ""]
    if job.options.python:
        options += ["--python", job.options.python]
    if job.options.config:
        options += ["--config", job.options.config.path]
    if job.terms and not report.has_own_terms:
        options += ["--terms", job.terms]
    options += overlay_options(job.options.overlay) + release_options(job.options.release)
    token = encode_case(finding.smallest) if finding.smallest else ""
    if 0 < len(token) <= _MAX_TOKEN_CHARACTERS:
        return shlex.join(["copyhunt", "repro", token, *options])
    whole = ["--suite", job.suite, "--seed", str(job.seed), "--case", finding.case or "*"]
    return shlex.join(["copyhunt", "run", *options, *whole])


def encode_case(case: Case) -> str:
    text = json.dumps(to_plain(case, omit_defaults=True), separators=(",", ":"))
    return base64.urlsafe_b64encode(zlib.compress(text.encode(), 9)).decode().rstrip("=")


def decode_case(token: str) -> Case:
    try:
        packed = base64.urlsafe_b64decode(token + "==")
        data = json.loads(zlib.decompressobj().decompress(packed, _MAX_CASE_BYTES))
    except (ValueError, zlib.error, RecursionError):
        raise InputError(
            "this is not a whole case: copy the command from the finding", "case"
        ) from None
    case: Case = from_plain(Case, data, "case")
    return case
