"""The dashboard in Chromium."""

from tests.harness.logs import pytest_log

MARKUP = "<img src=x onerror=alert(1)>"
LONG_TEST = f"tests/test_upload.py::test_{'very_' * 45}long"
BACKGROUND = "getComputedStyle(document.body).backgroundColor"
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


async def test_a_visitor_on_a_phone_signs_in_walks_to_a_flake_and_signs_out(world, page):
    world.repo.set_private()
    bot = await world.start(DASHBOARD_PASSWORD="sésame")
    job = world.job(pytest_log(LONG_TEST, error=f"ValueError: {MARKUP} {'x' * 200}"), name=f"tests {MARKUP}")
    world.repo.add_status(world.repo.push(), "elsewhere", "failure", "javascript:alert(1)")
    await world.settle()
    await page.set_viewport_size({"width": 320, "height": 640})

    assert (await page.goto(f"{bot.url}/repos/acme/widgets?days=90")).status == 404
    await page.get_by_role("link", name="Sign in").click()
    await page.get_by_label("Password").fill("sésame")
    await page.get_by_role("button", name="Sign in").click()
    await page.wait_for_url(f"{bot.url}/repos/acme/widgets?days=90")
    complaints, requested = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requested.append(request.url))

    await page.get_by_role("searchbox").fill(MARKUP)
    await page.get_by_role("button", name="Search").click()
    await page.wait_for_url("**/widgets?q=*&days=90")
    for link in ["Same Here", "acme/widgets", "7 days", "very_long"]:
        await page.get_by_role("link", name=link).first.click()
        await page.wait_for_load_state()
        for summary in await page.locator("details:not([open]) summary").element_handles():
            await summary.click()
        for width in (780, 320):
            await page.set_viewport_size({"width": width, "height": 640})
            assert await page.evaluate(OVERFLOW) <= 0
        text = await page.locator("main").inner_text()
        assert MARKUP in text
        assert LONG_TEST in text
        assert await page.locator("img, script, a[href^=javascript]").count() == 0
        assert await page.get_by_role("img", name="Failed on 1 of").locator(".bars").is_visible()

    assert await page.get_by_role("img", name="Failed in 1 of 1 runs on 1 commit").locator(".bars").is_visible()
    assert page.url.endswith("?days=7")
    assert "very_long" in await page.title()
    assert (await page.locator("#hits a").first.get_attribute("href")).startswith(job.html_url)
    assert await page.get_by_role("link", name="#1").first.get_attribute("href") == world.opened[0].html_url
    light = await page.evaluate(BACKGROUND)
    await page.emulate_media(color_scheme="dark")
    assert await page.evaluate(BACKGROUND) != light

    await page.get_by_role("button", name="Sign out").click()
    await page.wait_for_url(f"{bot.url}/")
    assert "widgets" not in await page.locator("main").inner_text()
    assert complaints == []
    assert all(url.startswith(bot.url) for url in requested)
