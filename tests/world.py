"""Real commits whose faults and speeds are made up, and a stand-in runner that reports them."""

import json
from random import Random

from copyhunt.git import Repository, git
from copyhunt.model.report import Baseline, Check, Finding, Target, Timing

H100 = Target("NVIDIA H100 80GB HBM3", "sm_90", "sm_90")
TIMED = ("time/one", "time/two")
CHECKED = ("cast/float32>float16", "cast/int32>int32")
NOISE = 0.002


def finding(name, cases=CHECKED[:1]):
    return Finding(
        "illegal_access",
        f"read {name}",
        "read",
        4,
        fingerprint=name,
        detector="memcheck",
        file=f"{name}.cu",
        line=3,
        case=cases[0],
        cases=cases,
    )


def timed_in(state):
    return TIMED[:1] if state.get("dropped") else TIMED


class World:
    def __init__(self, service, repo):
        self.service, self.repo = service, repo
        self.machine = {"driver_version": "570"}
        self.machine_factor = 1
        # What is installed, and what that does to every commit, with the keys of `push`.
        self.packages, self.outside = {}, {}
        self.disturbances = ()
        self.jobs = []
        self._random = Random(0)

    def push(self, title="A change", **changes):
        """Keys: fault (a letter for each), broken, unsupported, unchecked, dropped, failing
        (the numbers of the cases that show the faults), and a case's factor.
        """
        path = self.repo.path / "state.json"
        state = (json.loads(path.read_text()) if path.exists() else {}) | changes
        return self.repo.commit(title, files={"state.json": json.dumps(state)})

    def pushes(self, count):
        return [self.push() for _ in range(count)]

    def git(self, *arguments):
        names = ("-c", "user.name=tests", "-c", "user.email=tests@example.invalid")
        return git(*names, *arguments, cwd=self.repo.path)

    def measure(self, *revisions, **fields):
        for revision in revisions:
            [number] = self.service.submit(revision, targets=[H100.label], **fields)
            self.work()
        return number

    def work(self, jobs=1000):
        for _ in range(jobs):
            if not (lease := self.service.claim(H100)):
                return
            self.jobs.append(lease["job"])
            facts = {"environment": self.machine, "packages": self.packages}
            answer = self.service.report(lease, H100, **facts, **self._report(lease["job"]))
            assert answer.status_code == 204, answer.text

    def alerts(self, *keys):
        alerts = self.service.get("/alerts").json()["alerts"][::-1]
        return [
            tuple(alert[key] for key in keys or ("kind", "state", "commits")) for alert in alerts
        ]

    def hunts(self):
        return [
            (h["status"], h["commits"]) for h in self.service.get("/hunts").json()["hunts"][::-1]
        ]

    def state_of(self, revision, pins):
        text = Repository(str(self.repo.path)).read(revision, "state.json")
        return json.loads(text or "{}") | self.outside

    def _report(self, job):
        state = self.state_of(job["revision"], job["options"]["pins"])
        if state.get("broken"):
            return {"build_error": "it does not compile", "checks": ()}
        unsupported = {CHECKED[1]: "no int32"} if state.get("unsupported") else {}
        failing = tuple(CHECKED[number] for number in state.get("failing", [0]))
        findings = tuple(finding(name, failing) for name in state.get("fault", ""))
        memcheck = Check("memcheck", "faults" if findings else "clean")
        if state.get("unchecked"):
            findings, memcheck = (), Check("memcheck", "not_checked", "no sanitizer")
        report = {
            "checks": (Check("values", "clean"), memcheck),
            "findings": findings,
            "disturbances": self.disturbances,
            "cases": tuple(
                case for case in (*CHECKED, *timed_in(state)) if case not in unsupported
            ),
            "unsupported": unsupported,
            "timings": self._timings(state, job),
        }
        if against := job["against"]:
            base = self.state_of(against["revision"], against["pins"])
            problem = "broken" if base.get("broken") else None
            timings = () if problem else self._timings(base, job)
            report["baseline"] = Baseline(against["revision"], timings, problem)
        return report

    def _timings(self, state, job):
        def rounds(seconds):
            return tuple((seconds * self._random.gauss(1, NOISE),) for _ in range(8))

        cases = [case for case in timed_in(state) if case in (job["options"]["cases"] or TIMED)]
        return tuple(
            Timing(
                case, "d", 1 << 20, rounds(1e-3), rounds(1e-4 * factor), 9e-5 * self.machine_factor
            )
            for case in cases
            if job["options"]["rounds"] != 0
            for factor in [state.get(case.removeprefix("time/"), 1) * self.machine_factor]
        )
