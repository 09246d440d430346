"""Turns a template into a page that runs no script and loads nothing."""

import base64
import hashlib
from importlib.resources import files

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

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


def content_security_policy(form_action: str = "'self'") -> str:
    """Only the one stylesheet applies, so a template cannot use `style` attributes."""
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
