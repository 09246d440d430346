"""Reading what the bot wrote as a person would see it."""

import re

TITLE = "test_resumes_after_reset is flaky"
MINE = ("tests/test_core.py::test_total", "AssertionError: assert 41 == 42")


def visible(text):
    return re.sub(r"<!--.*?-->", "", text, flags=re.DOTALL).strip()


def said(thread):
    return [visible(comment.body) for comment in thread.bot_comments]


def verdict(pull):
    (text,) = said(pull)
    return text


def links(thread, job):
    """How often the bot's texts here link to this job's log."""
    return visible(thread.bot_text).count(getattr(job, "html_url", None) or job.url)


def flaky_issue(world, title=TITLE, body="", **details):
    return world.repo.open_issue(title, body, **{"labels": ["Flaky"], **details})


async def fail(world, log, **details):
    job = world.job(log, **details)
    await world.settle()
    return job


async def command(world, thread, text, by="maintainer"):
    comment = thread.comment(text, by=by)
    await world.settle()
    return comment
