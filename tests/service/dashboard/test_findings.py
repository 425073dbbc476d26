"""Findings that are many, or far from any array."""

from dataclasses import replace

from copyhunt.model.report import Place
from tests.service.dashboard.looking import texts
from tests.world import finding


def test_many_findings_come_in_pages(service, repo, page):
    service.finish("main")
    service.finish(repo.commit(), findings=tuple(finding(f"f{n:03}") for n in range(120)))
    for address in ("/runs/2", "/compare"):
        page.goto(address)
        seen = texts(page.locator(".findings code"))
        for span in ("51 to 100 of 120", "101 to 120 of 120"):
            page.get_by_role("link", name="Next").click()
            page.get_by_text(span).wait_for()
            seen += texts(page.locator(".findings code"))
        assert sorted(seen) == [f"f{n:03}.cu:3" for n in range(120)]
    assert service.http.get("/runs/2?findings_page=x").status_code == 422


def test_a_distance_from_a_strangers_buffer_is_not_given_as_the_arrays(service, page):
    far = replace(finding("a"), detector="asan", place=Place(256, 4))
    service.finish("main", findings=(far,))
    page.goto("/runs/1/findings/a")
    assert "distance from the array that it was meant for is not known" in page.inner_text("main")
    assert page.locator(".buffer svg").count() == 0
