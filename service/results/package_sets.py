"""The Python and packages that runs had. Each distinct set is stored once."""

import hashlib
import json

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.environments import Changes, changed_packages
from copyhunt.service.store.models import PackageSet, Run


def stored_package_set(session: Session, packages: dict[str, str]) -> PackageSet | None:
    if not packages:
        return None
    digest = hashlib.sha256(json.dumps(packages, sort_keys=True).encode()).hexdigest()
    known = session.scalar(select(PackageSet).filter_by(digest=digest))
    return known or PackageSet(digest=digest, packages=packages)


def packages_changed(before: Run, after: Run) -> Changes:
    if before.package_set_id == after.package_set_id:
        return {}
    return changed_packages(before.packages, after.packages)
