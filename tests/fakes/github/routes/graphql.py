"""The one GraphQL question that the bot asks."""

from aiohttp import web


def graphql_route(github):
    async def answer(request):
        if request.headers.get("Authorization", "").partition(" ")[2] not in github.tokens:
            return web.json_response({"message": "Bad credentials"}, status=401)
        asked = await request.json()
        assert "duplicateOf" in asked["query"], "This fake knows no other query"
        variables = asked["variables"]
        issue = github.find_repo(f"{variables['owner']}/{variables['name']}").issues[variables["number"]]
        original = issue.duplicate_of
        found = original and {"number": original.number, "repository": {"databaseId": original.repo.id}}
        return web.json_response({"data": {"repository": {"issue": {"duplicateOf": found}}}})

    return web.post("/api/graphql", answer)
