"""Reads the dashboard's pages and lists."""

import html
import re

PAGE, API = "/repos/acme/widgets", "/api/repos/acme/widgets/flakes"


async def words_on(bot, path):
    answer = await bot.get(path)
    assert answer.status == 200
    return " ".join(html.unescape(re.sub("<[^>]*>", "", answer.text.partition("<main>")[2])).split())


async def links_on(bot, path):
    return [html.unescape(link) for link in re.findall('(?:href|action)="([^"]*)"', (await bot.get(path)).text)]


async def listed(bot, path=API, **query):
    return [row["test"] for row in (await bot.get(path, params=query)).json["flakes"]]
