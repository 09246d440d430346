"""What all pages share: their addresses, and templates that run no script and load nothing."""

import base64
import hashlib
from collections.abc import Mapping
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from yarl import URL

from bot.runtime.settings import Settings

_STYLESHEET = files("bot.web").joinpath("style.css").read_text(encoding="utf-8")
_STYLESHEET_HASH = base64.b64encode(hashlib.sha256(_STYLESHEET.encode()).digest()).decode()

templates = Environment(
    loader=PackageLoader("bot.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals["stylesheet"] = Markup(_STYLESHEET)


def public_path(settings: Settings) -> str:
    """The path in PUBLIC_URL, with which every link starts."""
    return URL(settings.public_url or "").raw_path.rstrip("/")


def get_routes(handlers: Mapping[str, Handler], base: str) -> list[web.RouteDef]:
    """Route each path with and without a last slash, and also under `base`, since not every proxy takes that off."""
    return [
        web.get(start + path + end, handler)
        for path, handler in handlers.items()
        for start in dict.fromkeys((base, ""))
        for end in ("", "/")
        if start + path + end
    ]


def content_security_policy(form_action: str = "'self'") -> str:
    """The policy that allows the one stylesheet and nothing else, so a template cannot use `style` attributes."""
    return (
        f"default-src 'none'; style-src 'sha256-{_STYLESHEET_HASH}'; img-src data:; "
        f"form-action {form_action}; base-uri 'none'; frame-ancestors 'none'"
    )


def render(template: str, status: int = 200, **context: object) -> web.Response:
    headers = {
        "Cache-Control": "no-store",
        "Content-Security-Policy": content_security_policy(),
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    page = templates.get_template(template).render(context)
    return web.Response(text=page, status=status, content_type="text/html", headers=headers)
