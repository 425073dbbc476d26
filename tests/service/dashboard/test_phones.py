"""Pages with long names in them, at a phone's width and with the keyboard alone."""

from dataclasses import replace

from copyhunt.model.case import Argument, Array, OperatorCase
from copyhunt.model.report import Check, OperatorSummary, WrongElement
from tests.service.dashboard.looking import check_on_a_phone_by_keyboard
from tests.wheels import write_wheel
from tests.world import H100, finding

OPERATOR = "fused_linear_cross_entropy_with_label_smoothing"
CASE = f"{OPERATOR}/size/rows=4096,cols=1025,vocabulary=128256/bfloat16"
NIGHTLY = "2.12.0.dev20261226+cu130.git0123456789abcdef"


def visit(page, *addresses):
    for address in addresses:
        assert page.goto(address).ok
        check_on_a_phone_by_keyboard(page)


def test_a_declared_operator(service, repo, signed_in):
    weight = Argument("projection_weight_transposed", "inout", (Array("bfloat16", (128256, 4096)),))
    wrong = replace(
        finding("a", (CASE,)),
        kind="wrong_value",
        operator=OPERATOR,
        file=None,
        element=WrongElement(0, (1, 2), "0.123456789", "0.987654321", argument=weight.name),
        smallest=OperatorCase(CASE, OPERATOR, (weight,)),
        repro=f"copyhunt repro --case '{CASE}' " + "--option " * 40,
    )
    service.finish("main")
    operators = (OperatorSummary(OPERATOR, 1200, "faults", 3),)
    facts = {"operators": operators, "unsupported": {CASE: f"{OPERATOR} refuses it"}}
    service.finish(repo.commit(), findings=(wrong,), **facts)
    visit(signed_in, "/runs/2", "/runs/2/findings/a", "/compare", "/alerts/1")


def test_a_changed_environment(world, signed_in):
    world.packages = {"python": "3.12.1", "torch": "2.11.0", "nvidia-cuda-nvrtc-cu13": "13.0.88"}
    world.measure("main")
    world.packages, world.outside = world.packages | {"torch": NIGHTLY}, {"one": 13}
    run = world.measure(world.push())
    visit(signed_in, "/", "/alerts/1", "/hunts/1", f"/runs/{run}")


def test_a_hunt_through_releases(wheels, service, signed_in):
    name, versions = "flash_linear_attention_kernels", ["1.0", "1.1", NIGHTLY]
    for version in versions:
        write_wheel(wheels, version, name=name)
    request = {"project": "mine", "good": "1.0", "bad": NIGHTLY, "package": name, "target": "H100"}
    service.post("/hunts", request | {"find_links": str(wheels)}, "admin").raise_for_status()
    while lease := service.claim(H100):
        is_bad = lease["job"]["options"]["release"]["version"] == NIGHTLY
        checks = (Check("values", "clean"), Check("memcheck", "faults" if is_bad else "clean"))
        findings = (finding("a"),) if is_bad else ()
        service.report(lease, H100, checks=checks, findings=findings, cases=finding("a").cases)
    assert service.get("/hunts/1").json()["versions"] == [NIGHTLY]
    visit(signed_in, "/hunts", "/hunts/1", "/runs/1")
