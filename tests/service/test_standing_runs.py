"""Which runs stand for a revision, whatever is stored after them."""

from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.made_up_reports import as_a_runner_sends
from copyhunt.importers.formats import read_results
from copyhunt.importers.options import ReadOptions
from copyhunt.model.report import HOST, Check, Report, Timing
from copyhunt.service.errors import NotFoundError
from copyhunt.service.jobs.imports import store_import
from copyhunt.service.jobs.uploads import store_upload
from copyhunt.service.projects.projects import add_project, project_named
from copyhunt.service.results.case_history import case_history
from copyhunt.service.results.comparisons import compare_revisions
from copyhunt.service.results.run_choice import Side
from copyhunt.service.store.database import Database
from tests.kernels.strategies import seeded
from tests.serving import migrated_store
from tests.world import H100, finding

CASES = ("time/a", "time/b", "time/c")


@dataclass(frozen=True)
class Stored:
    commit: int
    suite: str  # or an import's unit
    cases: tuple[str, ...]
    on_gpu: bool
    is_slow: bool
    is_wrong: bool
    has_sanitizer: bool

    @property
    def is_import(self):
        return "/" in self.suite

    @property
    def group(self):
        return "imported" if self.is_import else (self.suite, self.on_gpu)

    def store(self, database, commits, seed):
        commit, factor = commits[self.commit], 3 if self.is_slow else 1
        if self.is_import:
            # One revision's files share a unit, and the other's differ from it in scale.
            unit, scale = (("MB/s", 1000), ("GB/s", 1))[self.commit]
            rows = "".join(f"{c},{scale * (90 + seed / 100) / factor},{unit}\n" for c in self.cases)
            store_import(
                database, "mine", commit, read_results(f"name,value,unit\n{rows}", ReadOptions())
            )
            return
        rounds = tuple((factor * jitter,) for jitter in (0.999, 1, 1.001))
        sanitizer = Check(
            "memcheck", *(("clean",) if self.has_sanitizer else ("not_checked", "no"))
        )
        report = Report(
            commit,
            self.suite,
            seed,
            H100 if self.on_gpu else HOST,
            checks=(Check("values", "clean"), sanitizer),
            findings=(finding("a", self.cases[:1]),)
            if self.is_wrong and self.has_sanitizer
            else (),
            cases=self.cases,
            timings=tuple(Timing(case, "d", 1, rounds) for case in self.cases),
        )
        store_upload(database, "mine", as_a_runner_sends(report), is_partial=self.cases != CASES)


STORED = st.builds(
    Stored,
    commit=st.integers(0, 1),
    suite=st.sampled_from(["quick", "quick", "nightly", "B/s"]),
    cases=st.sampled_from([CASES, CASES, CASES[:1], CASES[1:], CASES[2:]]),
    on_gpu=st.sampled_from([True, True, False]),
    is_slow=st.booleans(),
    is_wrong=st.booleans(),
    has_sanitizer=st.sampled_from([True, True, True, False]),
)


def looked_at(database, commits):
    """The verdict, what it holds against the head, and every point of every history."""
    with database.reading() as session:
        project = project_named(session, "mine")
        every = (case_history(session, project, case, None, None, None, 100) for case in CASES)
        points = {(p.summary.case, p.run.id) for own in every for s in own for p in s.points}
        try:
            found = compare_revisions(session, *(Side(project, commit) for commit in commits))
        except NotFoundError:
            return None, None, set(), points
        result, head = found.result, found.head
        harmed = {
            case for each in (*result.findings.new, *result.findings.spread) for case in each.cases
        }
        group = "imported" if head.origin == "import" else (head.suite, head.target != "host")
        return result.verdict, group, harmed | {case.case for case in result.slower}, points


@pytest.mark.slow
def test_adding_a_run_hides_no_harm_and_no_point(repo):
    commits, worse_seen = [repo.commit("Base"), repo.commit("Head")], []

    @seeded(60)
    @given(STORED, st.lists(STORED, min_size=4, max_size=6))
    def check(first, later):
        # It starts with a pair that may well be worse.
        base = replace(first, commit=0, is_slow=False, is_wrong=False)
        sequence = [base, replace(first, commit=1), *later]
        with TemporaryDirectory() as folder:
            with open(path := f"{folder}/store", "wb") as file:
                file.write(migrated_store())
            database = Database(f"sqlite:///{path}")
            with database.writing() as session:
                add_project(session, "mine", str(repo.path))
            verdict, group, harmed, points = None, None, set(), set()
            for seed, added in enumerate(sequence):
                added.store(database, commits, seed)
                now = looked_at(database, commits)
                if (verdict, now[0]) == ("worse", "passed"):
                    assert added.group == group
                    assert harmed <= set(added.cases)
                assert points <= now[3]
                verdict, group, harmed, points = now
                worse_seen.append(verdict == "worse")
            database.close()

    check()
    assert sum(worse_seen) > 50
