"""The kinds and states of alerts."""

from typing import Literal

AlertState = Literal["open", "acknowledged", "expected", "false_alarm", "fixed"]
AlertKind = Literal["finding", "support", "build", "slowdown", "not_checked", "missed_night"]

ACTIVE_STATES = ("open", "acknowledged")
SUPPRESSING_STATES = ("expected", "false_alarm")
FAULT_KINDS = ("finding", "support")
