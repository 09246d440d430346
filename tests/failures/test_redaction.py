"""Secrets are built here from pieces, so that no scanner takes this file for a leak."""

import pytest

from bot.failures import read_text, redact

BODY = "A1b2C3d4E5" * 3 + "f6G7h8"
JWT = ".".join(["eyJ" + BODY, "eyJ" + BODY, BODY])
KEY_LINE = (BODY * 2)[:64]
KEY = "PRIVATE " + "KEY"


@pytest.mark.parametrize(
    "secret",
    [
        "ghp_" + BODY,
        f"ghs_12345_{JWT}",
        "github_pat_" + BODY,
        "glpat-" + BODY,
        "AKIA" + "A1B2" * 4,
        "AIza" + BODY,
        "xoxb-" + BODY,
        "npm_" + BODY,
        JWT,
    ],
    ids=lambda secret: secret[:4],
)
def test_a_token_is_known_by_its_shape(secret):
    assert redact(f"sent '{secret}' twice") == "sent '[redacted]' twice"


@pytest.mark.parametrize(
    "template",
    [
        "postgres://app:{}@db/app",
        "redis://:{}@cache",
        "DB_PASSWORD={} make",
        "AWS_SECRET_ACCESS_KEY={}",
        '{{"api_key": "{}", "user": "a"}}',
        "client_secret: {}",
        "login --password {} --user a",
        "Authorization: Basic {}",
        "{{'Authorization': 'Bearer {}'}}",
        "Cookie: {}",
        "curl -s -u admin:{} host",
        "GET /blob?sv=1&sig={}&se=2",
    ],
)
def test_a_secret_is_known_by_its_place(template):
    assert redact(template.format("hunter2hunter2")) == template.format("[redacted]")


def test_a_private_key_goes_even_without_its_first_or_last_line():
    lines = [f"-----BEGIN RSA {KEY}-----", KEY_LINE, KEY_LINE, f"-----END RSA {KEY}-----"]
    for part in (lines, lines[:-1], lines[1:]):
        assert BODY not in redact("\n".join(part))


@pytest.mark.parametrize(
    "text",
    [
        "SyntaxError: Unexpected token: import",
        "assert token == expected",
        "login(password=None)",
        "--secret masks values",
        "tests/test_token.py::test_password_reset",
        "git@example.org:shop/shop.git and https://example.org:8443/a@b",
        "sha256 " + "0f" * 32,
    ],
)
def test_ordinary_text_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize("padding", [0, 280, 480])
def test_no_field_holds_a_secret_or_half_of_one(padding):
    token = "ghp_" + BODY
    log = f"____ test_a[{token}] ____\nE   ValueError: {'x' * padding} {token[:9]}\x1b[0m{token[9:]}"
    reading = read_text(log)
    assert reading.failures
    assert "ghp_A" not in repr(reading)
