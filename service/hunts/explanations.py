"""Finds what the probes of a hunt have said about one of its causes."""

from copyhunt.analysis.hunts import Cause
from copyhunt.analysis.symptoms import about_symptoms
from copyhunt.model.explanation import Explanation
from copyhunt.service.results.reports import load_outline
from copyhunt.service.store.models import Hunt


def explanations_of(hunt: Hunt, cause: Cause) -> tuple[Explanation, ...]:
    """Only a probe that timed the cause's own step knows what that step alone has changed."""
    keys = set(cause.symptoms)
    symptoms = [symptom for symptom in hunt.symptoms if symptom.key in keys]
    found: dict[tuple[str, ...], Explanation] = {}
    for probe in hunt.probes:
        if probe.answer and (probe.question.base, probe.question.head) == (cause.good, cause.bad):
            explanations = about_symptoms(load_outline(probe.run).explanations, symptoms)
            found |= {each.cases: each for each in explanations}
    return tuple(found.values())
