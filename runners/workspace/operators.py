"""The operators that a revision offers."""

from typing import Any

from copyhunt.config.declaration import Declaration
from copyhunt.config.file import Config
from copyhunt.model.job import Job
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.copy.operator import Copy
from copyhunt.runners.operators.declared.operator import DeclaredOperator
from copyhunt.runners.operators.declared.reference import ModuleFiles
from copyhunt.runners.operators.foreach.operator import FAMILY, ForeachFamily
from copyhunt.runners.operators.recorded.operator import RecordedOperator
from copyhunt.runners.workspace.declared_modules import as_files


def declared_operators(config: Config, *, on_gpu: bool) -> list[DeclaredOperator]:
    library = config.library(on_gpu=on_gpu)
    return [
        (RecordedOperator if each.calls else DeclaredOperator)(
            each, library, on_gpu=on_gpu, files=_files_of(each)
        )
        for each in config.operators
    ]


def operators_of(job: Job, config: Config, *, on_gpu: bool) -> list[Operator[Any]]:
    if job.subject == FAMILY:
        return [ForeachFamily(on_gpu=on_gpu)]
    subject = config.subject
    copy = [Copy(subject.entry, subject.prepare)] if subject.entry else []
    return [*copy, *declared_operators(config, on_gpu=on_gpu)]


def _files_of(declaration: Declaration) -> ModuleFiles:
    texts, adapters = declaration.check_texts, declaration.adapters
    return ModuleFiles(
        as_files(texts) if texts else None,
        as_files(adapters) if adapters else None,
    )
