"""Secrets are built here from pieces, so that no scanner takes this file for a leak."""

import pytest

from bot.failures import read_text, redact
from tests.failures.secret_forms import forms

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
        "CCIPAT_" + BODY,
        "rubygems_" + "0f" * 24,
        "lin_api_" + BODY,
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


def test_no_part_of_a_generated_secret_is_left():
    left = [text for text, halves in forms(seed=1, rounds=100) if any(half in redact(text) for half in halves)]

    assert left == []


def test_redacting_twice_changes_nothing():
    for text, _ in forms(seed=2, rounds=10):
        assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "template",
    ["{{User:ci Password:{}}}", "password: {}", "['--password', '{}']", "UID=sa;PWD={};", "password   = '{}'"],
)
def test_a_password_may_be_a_plain_word(template):
    assert redact(template.format("swordfish")) == template.format("[redacted]")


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
        "--- PASS: TestRetry2 (0.01s)",
        "SyntaxError: Unexpected token 'export'",
        "PWD=/home/runner/work/shop OLDPWD=/home/runner",
        "password = read_password(path)",
        "token = self.token",
        "Invalid password: too short",
        "missing fields: ['password', 'email']",
        "docker login --password-stdin -u ci && mkdir -p build",
        "docker run -u 1000:1000 -p 8080:80 shop",
        "GITHUB_TOKEN: ***",
        "password: ${{ secrets.PASSWORD }}",
        "curl -u ci:$TOKEN host",
        "auth::token::tests::expires",
        "test_convertsV1ToV2WhenTheHeaderIsMissing",
        "pass=120 fail=1",
        "file://C:/shop/node_modules/@vitest/runner.js",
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
