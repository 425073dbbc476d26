"""An upgrade's alert, and the pages that it leads to."""

from tests.service.dashboard.looking import MARKUP, check_accessibility, figures_in, texts


def test_an_upgrade_is_shown_from_its_alert_to_the_history(page, world):
    world.packages = {"gears": "1.0", "odd": "1"}
    world.measure("main")
    world.packages, world.outside = {"gears": "1.1", "odd": MARKUP, "oil": "2"}, {"one": 13}
    run = world.measure(world.push())
    changes = ["gears 1.0 1.1", f"odd 1 {MARKUP}", "oil not installed 2"]

    page.goto("/")
    page.get_by_role("link", name="the environment", exact=True).click()
    assert "µs → 1.30 ms" in texts(page.locator("#environment"))[0]
    [command] = texts(page.locator(".command pre"))
    assert command.startswith("copyhunt hunt --package gears 1.0 1.1 --repo ")
    comparison = page.get_by_role("link", name="See the comparison").get_attribute("href")
    for address in (page.url, comparison, "/hunts/1", f"/runs/{run}"):
        page.goto(address)
        assert texts(page.locator(".versions tbody tr")) == changes, address
        check_accessibility(page)

    [figure] = figures_in(world.service, "/history?case=time/one")
    [marks] = [each for each in figure["data"] if each["name"] == "packages changed"]
    assert "gears 1.0 → 1.1" in marks["text"][0]
    page.goto("/history?case=time/one")
    assert MARKUP in texts(page.locator("tbody .byline"))[0]


def test_the_form_asks_for_a_fix(signed_in, world):
    old, fix = world.push(fault="a"), world.push(fault="")
    signed_in.goto(f"/submit?good={world.push()}&bad={old}&target=H100")
    signed_in.get_by_label("Look for").select_option("the fix")
    signed_in.get_by_role("button", name="Start the hunt").click()
    signed_in.wait_for_url("**/hunts/1")
    world.work()
    signed_in.reload()
    assert texts(signed_in.locator(".cause h2, .guilty code")) == ["Fixed by", fix[:10]]
