"""What runs of the workflow have left: their states, and their words."""

import io
import zipfile

from tests.behaviour.threads import visible


def newest_state(world):
    with zipfile.ZipFile(io.BytesIO(states(world)[-1].archive)) as archive:
        return archive.read("samehere.db")


def states(world):
    return [artifact for run in world.repo.runs for artifact in run.artifacts]


def written(thread):
    return [visible(comment.body) for comment in thread.comments if comment.author.endswith("[bot]")]


def links(thread, job):
    return "".join([visible(thread.body or ""), *written(thread)]).count(getattr(job, "html_url", None) or job.url)
