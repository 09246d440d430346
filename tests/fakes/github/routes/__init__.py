"""The REST API, a module for each area."""

from tests.fakes.github.routes import actions, apps, checks, code, comments, issues, labels
from tests.fakes.github.routes.dispatch import ENDPOINTS, bind
from tests.fakes.github.routes.graphql import graphql_route

__all__ = ["actions", "all_routes", "apps", "checks", "code", "comments", "issues", "labels"]


def all_routes(github):
    return [graphql_route(github), *(route for endpoint in ENDPOINTS for route in bind(github, endpoint))]
