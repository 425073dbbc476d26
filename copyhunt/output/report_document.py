"""JSON as the command line holds it, with no need of the service's models."""

from typing import Any

Document = dict[str, Any]

FINDING_LISTS = ("new", "spread", "fixed", "present", "suppressed", "unchecked", "waived")


def no_comparison(run: Document, reason: str) -> Document:
    """Stands in for a comparison's JSON."""
    lists = ["cases", "accepted", "added_cases", "dropped_cases", "changed_settings"]
    lists += ["explanations", "flaky", "waived_cases"]
    lists += [f"{name}_findings" for name in FINDING_LISTS]
    target = run["target"] or run["requested_target"] or "any runner"
    document = {"verdict": "not_checked", "gaps": [reason], "base": None, "head": run}
    gap: Document = {"kind": "nothing_compared", "check": None, "cases": [], "text": reason}
    return {
        **document,
        "missing": [gap],
        "config_changed": False,
        "can_be_waived": False,
        "summary": "Nothing was compared",
        "news": [{"kind": "not_checked", "label": "Not checked", "text": reason, "finding": None}],
        "target": target,
        **{name: [] for name in lists},
    }
