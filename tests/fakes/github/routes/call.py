"""One API call, and the ways to answer it."""

import json
from dataclasses import dataclass
from functools import cached_property

from aiohttp import web

from tests.fakes.github.clock import parse_time


class Refusal(Exception):
    def __init__(self, status, message, *, location=None, **fields):
        self.response = reply({"message": message, "status": str(status), **fields}, status)
        if location:
            self.response.headers["Location"] = location


def reply(data, status=200, headers=None):
    return web.json_response(data, status=status, headers=headers)


def redirect(location):
    return web.Response(status=302, headers={"Location": location})


def found(thing):
    if thing is None:
        raise Refusal(404, "Not Found")
    return thing


def invalid(field, code, **details):
    return Refusal(422, "Validation Failed", errors=[{"resource": "Request", "field": field, "code": code, **details}])


def limited(field, text, limit):
    if text and len(text) > limit:
        raise invalid(field, "custom", message=f"{field} is too long (maximum is {limit} characters)")
    return text


@dataclass
class Call:
    github: object
    request: web.Request
    raw_body: bytes
    token: object = None
    repo: object = None

    def __getitem__(self, name):
        return self.request.match_info[name]

    @property
    def actor(self):
        return self.token.login

    @property
    def query(self):
        return self.request.query

    @property
    def body(self):
        try:
            return json.loads(self.raw_body or "{}")
        except ValueError:
            raise Refusal(400, "Problems parsing JSON") from None

    @property
    def page_size(self):
        return min(int(self.query.get("per_page", 30)), 100)

    @cached_property
    def since(self):
        return parse_time(self.query.get("since", "1970-01-01"))

    def text(self, field, limit, *, required=False):
        if required and not self.body.get(field):
            raise invalid(field, "missing_field")
        return limited(field, self.body.get(field), limit)

    def by_id(self, things):
        return found(next((thing for thing in things if thing.id == int(self["id"])), None))

    def moved(self, location):
        return Refusal(301 if self.request.method == "GET" else 307, "Moved Permanently", location=location)

    def filtered(self, things, **readers):
        """Keep the things for which each reader gives the value of the query parameter of its name, if it is there."""
        wanted = [(read, self.query[name]) for name, read in readers.items() if name in self.query]
        return [thing for thing in things if all(str(read(thing)) == value for read, value in wanted)]

    def in_state(self, issues):
        return [issue for issue in issues if self.query.get("state", "open") in ("all", issue.state)]

    def ordered(self, posts, direction):
        """Apply `since`, `sort` and `direction`."""
        posts = [post for post in posts if post.updated_at >= self.since]
        moment = "updated_at" if self.query.get("sort") == "updated" else "created_at"
        descending = self.query.get("direction", direction) == "desc"
        return sorted(posts, key=lambda post: (getattr(post, moment), post.id), reverse=descending)

    def link(self, relation, **query):
        url = self.request.rel_url.update_query(query)
        # GitHub's own links name the repository by its id.
        path = (
            str(url).replace(f"/repos/{self.repo.full_name}/", f"/repositories/{self.repo.id}/") if self.repo else url
        )
        return f'<{self.github.origin}{path}>; rel="{relation}"'

    def page(self, things, render=lambda thing: thing.json(), *, key=None):
        """One page of a list; under `key`, beside the total, for the endpoints that wrap theirs."""
        number, size = int(self.query.get("page", 1)), self.page_size
        items = [render(thing) for thing in things[(number - 1) * size : number * size]]
        last = -(-len(things) // size)
        links = [self.link("next", page=number + 1), self.link("last", page=last)] if number < last else []
        data = {"total_count": len(things), key: items} if key else items
        return reply(data, headers={"Link": ", ".join(links)} if links else None)
