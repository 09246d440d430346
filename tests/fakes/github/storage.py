"""The second server, to which logs and artifacts redirect."""

from pathlib import Path

from aiohttp import web

from tests.fakes.loopback import LoopbackServer

# A client that re-quotes the query spoils this, as it would a real signature.
SIGNED_QUERY = "se=2099-01-01T00%3A00%3A00Z&sig=a%2Fb%2Bc%3D"


class Storage(LoopbackServer):
    def __init__(self):
        super().__init__()
        self._blobs = []

    def link(self, content):
        """A signed address for bytes or a file; None stands for a blob that is not written yet."""
        self._blobs.append(content)
        return f"{self.origin}/blobs/{len(self._blobs) - 1}?{SIGNED_QUERY}"

    def routes(self):
        return [web.get(r"/blobs/{index:\d+}", self._download)]

    async def _download(self, request):
        if "Authorization" in request.headers:
            return _error(400, "InvalidAuthenticationInfo")
        if request.rel_url.raw_query_string != SIGNED_QUERY:
            return _error(403, "AuthenticationFailed")
        content = self._blobs[int(request.match_info["index"])]
        if content is None:
            return _error(404, "BlobNotFound")
        return web.FileResponse(content) if isinstance(content, Path) else web.Response(body=content)


def _error(status, code):
    return web.Response(status=status, text=f"<Error><Code>{code}</Code></Error>", content_type="application/xml")
