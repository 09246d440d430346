"""The dashboard in Chromium."""

from tests.harness.logs import pytest_log

MARKUP = "<img src=x onerror=alert(1)>"
LONG_TEST = f"tests/test_upload.py::test_{'very_' * 25}long"
BACKGROUND = "getComputedStyle(document.body).backgroundColor"
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


async def test_a_visitor_on_a_phone_walks_from_the_index_to_a_flake(world, page):
    bot = await world.start()
    job = world.job(pytest_log(LONG_TEST, error=f"ValueError: {MARKUP} {'x' * 200}"), name=f"tests {MARKUP}")
    world.repo.add_status(world.repo.push(), "elsewhere", "failure", "javascript:alert(1)")
    await world.settle()
    complaints, requested = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda request: requested.append(request.url))
    await page.set_viewport_size({"width": 320, "height": 640})

    await page.goto(bot.url)
    for link in ["acme/widgets", "7 days", "very_long"]:
        await page.get_by_role("link", name=link).click()
        await page.wait_for_load_state()
        for summary in await page.locator("details:not([open]) summary").element_handles():
            await summary.click()
        assert await page.evaluate(OVERFLOW) <= 0
        assert MARKUP in await page.locator("main").inner_text()
        assert await page.locator("img, script, a[href^=javascript]").count() == 0
        assert await page.get_by_role("img", name="Failed on 1 of").locator(".bars").is_visible()

    assert await page.get_by_role("heading", level=1).inner_text() == LONG_TEST
    assert page.url.endswith("?days=7")
    assert (await page.locator("#hits a").first.get_attribute("href")).startswith(job.html_url)
    assert await page.get_by_role("link", name="#1").first.get_attribute("href") == world.opened[0].html_url
    light = await page.evaluate(BACKGROUND)
    await page.emulate_media(color_scheme="dark")
    assert await page.evaluate(BACKGROUND) != light
    assert complaints == [] and all(url.startswith(bot.url) for url in requested)


async def test_signing_in_returns_to_the_private_page_and_lasts(world, page):
    world.repo.set_private()
    bot = await world.start(DASHBOARD_PASSWORD="sésame")
    world.job(pytest_log())
    await world.settle()
    context = await page.context.browser.new_context(http_credentials={"username": "me", "password": "sésame"})
    page = await context.new_page()

    assert (await page.goto(f"{bot.url}/repos/acme/widgets")).status == 404
    await page.get_by_role("link", name="Sign in").click()
    await page.get_by_role("link", name="test_resumes_after_reset").wait_for(timeout=10_000)
    await page.get_by_role("link", name="Same Here", exact=True).click()
    await page.wait_for_url(f"{bot.url}/")
    assert "acme/widgets Private" in await page.locator("main").inner_text()
