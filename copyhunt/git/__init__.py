"""The few things that copyhunt asks of git."""

from copyhunt.git.checkout import check_out
from copyhunt.git.command import GitError, git, identity
from copyhunt.git.commits import LINE_LENGTH, Commit, Line
from copyhunt.git.large_files import skips_large_files
from copyhunt.git.repository import (
    Repository,
    UnknownRevisionError,
    address_of,
    check_revision,
    root_of,
)
