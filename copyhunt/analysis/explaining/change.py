"""One difference between the two sides, in words."""

from typing import NamedTuple

from copyhunt.model.explanation import Reason


class Change(NamedTuple):
    reason: Reason
    sentence: str
    can_account: bool = True  # for the slowdown. Otherwise it is only listed, and never leads.
