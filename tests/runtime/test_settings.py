import base64
import json
import os
import re
import stat
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

from bot.runtime.credentials import AppCredentials, save_credentials
from bot.runtime.settings import SettingsError, check_ci_tokens, load_settings, load_token_settings
from tests.harness.logs import pytest_log


def pem_of(key, layout=PrivateFormat.TraditionalOpenSSL, passphrase=None):
    encryption = BestAvailableEncryption(passphrase) if passphrase else NoEncryption()
    return key.private_bytes(Encoding.PEM, layout, encryption).decode()


KEY = rsa.generate_private_key(65537, 2048)
PEM = pem_of(KEY)
APP = {"GITHUB_APP_ID": "7", "GITHUB_PRIVATE_KEY": PEM, "GITHUB_WEBHOOK_SECRET": "hunter2"}
CREDENTIALS = AppCredentials("7", PEM, "hunter2")
ROUTES = [
    "GITHUB_API_URL=http://127.0.0.1:1/api/v3",
    "https_proxy=http://127.0.0.1:1",
    "ALL_PROXY=http://127.0.0.1:1",
    "SSL_CERT_FILE=theirs.pem",
]
PASTED = {
    "plain": PEM,
    "crlf": PEM.replace("\n", "\r\n"),
    "escaped": PEM.replace("\n", "\\n"),
    "escaped twice": PEM.replace("\n", "\\\\r\\\\n"),
    "quoted": json.dumps(PEM),
    "spaces for line ends": PEM.replace("\n", " "),
    "no line ends": PEM.replace("\n", ""),
    "base64": base64.b64encode(PEM.encode()).decode(),
    "wrapped base64": base64.encodebytes(PEM.encode()).decode(),
    "base64 from PowerShell": base64.b64encode(PEM.encode("utf-16-le")).decode(),
    "no armour": "\n".join(PEM.splitlines()[1:-1]),
    "pkcs8": pem_of(KEY, PrivateFormat.PKCS8),
}


def complaint(environ, directory):
    with pytest.raises(SettingsError) as raised:
        load_settings(environ, directory)
    message = str(raised.value)
    assert "\n" not in message
    assert "hunter2" not in message
    assert PEM[40:80] not in message
    return message


def test_defaults(tmp_path):
    settings = load_settings({"GITHUB_APP_ID": "", "PORT": " "}, tmp_path)
    assert settings.app is None
    assert settings.token is None
    assert settings.public_url is None
    assert settings.dashboard_password is None
    assert settings.host == "0.0.0.0"
    assert settings.port == 8080
    assert settings.api_url == "https://api.github.com"
    assert settings.database_url == f"sqlite:///{tmp_path}/data/samehere.db"
    assert settings.data_dir == tmp_path / "data"
    assert settings.config_path == tmp_path / "config.toml"


def test_the_example_file_gives_the_defaults(tmp_path):
    defaults = load_settings({}, tmp_path)
    example = (Path(__file__).parents[2] / ".env.example").read_text()
    (tmp_path / ".env").write_text(re.sub(r"(?m)^# (?!PUBLIC_URL)(?=\w+=)", "", example))
    settings = load_settings({}, tmp_path)
    assert settings.environ["PORT"] == "8080"
    assert vars(settings) | {"environ": {}, "from_dotenv": frozenset()} == vars(defaults)


@pytest.mark.parametrize("form", PASTED)
def test_the_key_as_people_paste_it(tmp_path, form):
    assert load_settings(APP | {"GITHUB_PRIVATE_KEY": PASTED[form]}, tmp_path).app == CREDENTIALS


def test_the_key_in_a_file(tmp_path):
    (tmp_path / "app.pem").write_bytes(PASTED["crlf"].encode("utf-16"))
    environ = APP | {"GITHUB_PRIVATE_KEY": "", "GITHUB_PRIVATE_KEY_PATH": "app.pem"}
    assert load_settings(environ, tmp_path).app == CREDENTIALS


@pytest.mark.parametrize("key", [PEM, f'"{PEM}"', f"'{PASTED['escaped']}'"], ids=["bare", "quoted", "escaped"])
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_dotenv_as_people_save_it(tmp_path, key, encoding, line_end):
    text = f"export GITHUB_APP_ID = 7 # ours\n\nGITHUB_PRIVATE_KEY={key}\nGITHUB_WEBHOOK_SECRET='a${{B}}#c'\n"
    (tmp_path / ".env").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert load_settings({}, tmp_path).app == AppCredentials("7", PEM, "a${B}#c")


def test_real_variables_win_and_are_left_alone(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("PORT=1\nHOST=::1\nSAMEHERE_TEST_TOKEN=x")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"PORT": "2", "HOST": ""})
    settings = load_settings()
    assert settings.port == 2
    assert settings.host == "::1"
    assert settings.environ["SAMEHERE_TEST_TOKEN"] == "x"
    assert os.environ == {"PORT": "2", "HOST": ""}


def test_a_folder_called_dotenv_is_passed_over(tmp_path):
    (tmp_path / ".env").mkdir()
    assert load_settings({}, tmp_path).port == 8080


@pytest.mark.parametrize(
    "line", [b'A="hunter2', b"A: hunter2", b"A=hunter2\x81", "A=“hunter2”".encode(), b"set A=hunter2", b"hunter2"]
)
def test_a_bad_line_in_dotenv_is_named(tmp_path, line):
    (tmp_path / ".env").write_bytes(b"# caf\xe9\nPORT=1\n\n" + line)
    assert ".env, line 4: " in complaint({}, tmp_path)


@pytest.mark.parametrize(
    ("written", "api", "web"),
    [
        ("https://api.github.com/", "https://api.github.com", "https://github.com"),
        ("GitHub.com", "https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com", "https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://git.example.org/api/v3/", "https://git.example.org/api/v3", "https://git.example.org"),
        ("http://127.0.0.1:9/api/v3", "http://127.0.0.1:9/api/v3", "http://127.0.0.1:9"),
    ],
)
def test_the_web_address_follows_from_the_api(tmp_path, written, api, web):
    settings = load_settings({"GITHUB_API_URL": written}, tmp_path)
    assert settings.api_url == api
    assert settings.web_url == web


@pytest.mark.parametrize("written", ["https://bot.example.org/", "bot.example.org", "https://bot.example.org/webhook"])
def test_the_public_address(tmp_path, written):
    assert load_settings({"PUBLIC_URL": written}, tmp_path).public_url == "https://bot.example.org"


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("sqlite:///a.db", "sqlite:///{}/a.db"),
        ("sqlite:////srv/a.db", "sqlite:////srv/a.db"),
        ("postgres://u:p%40@db/x?sslmode=require", "postgresql://u:p%40@db/x?sslmode=require"),
        ("postgresql+psycopg:///x", "postgresql:///x"),
    ],
)
def test_database_addresses(tmp_path, written, url):
    assert load_settings({"DATABASE_URL": written}, tmp_path).database_url == url.format(tmp_path)


BAD_VALUES = [
    ("GITHUB_APP_ID", "", "lack GITHUB_APP_ID"),
    ("GITHUB_APP_ID", "my-app", "App ID"),
    ("GITHUB_WEBHOOK_SECRET", " ", "lack GITHUB_WEBHOOK_SECRET"),
    ("GITHUB_PRIVATE_KEY", "not a key", "not a whole private key"),
    ("GITHUB_PRIVATE_KEY", "clé", "not a whole private key"),
    ("GITHUB_PRIVATE_KEY", PEM[:100] + PEM[100:160].swapcase() + PEM[160:], "not a whole private key"),
    ("GITHUB_PRIVATE_KEY", PEM[:500], "not a whole private key"),
    ("GITHUB_PRIVATE_KEY", KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.PKCS1).decode(), "not a whole"),
    ("GITHUB_PRIVATE_KEY", pem_of(ec.generate_private_key(ec.SECP256R1())), "not an RSA key"),
    ("GITHUB_PRIVATE_KEY", pem_of(KEY, passphrase=b"x"), "passphrase"),
    ("GITHUB_PRIVATE_KEY", "app.pem", "Rename it to GITHUB_PRIVATE_KEY_PATH"),
    ("GITHUB_TOKEN", "Bearer hunter2", "token alone"),
    ("GITHUB_API_URL", "https://me:hunter2@example.org", "no login"),
    ("PUBLIC_URL", "ftp://example.org", "web address"),
    ("PUBLIC_URL", "http://[", "web address"),
    ("DATABASE_URL", "mysql://me:hunter2@db/x", "postgresql://"),
    ("DATABASE_URL", "sqlite:///:memory:", "a file"),
    ("PORT", "65536", "number"),
    ("PORT", "²", "number"),
]


@pytest.mark.parametrize(("name", "value", "words"), BAD_VALUES, ids=[name for name, _, _ in BAD_VALUES])
def test_a_bad_value_is_named_with_its_cure(tmp_path, name, value, words):
    message = complaint(APP | {name: value}, tmp_path)
    assert name in message
    assert words in message


@pytest.mark.parametrize("path", ["absent.pem", ".", PEM], ids=["absent", "folder", "key"])
def test_a_bad_key_path_is_named(tmp_path, path):
    environ = APP | {"GITHUB_PRIVATE_KEY": "", "GITHUB_PRIVATE_KEY_PATH": path}
    assert "GITHUB_PRIVATE_KEY_PATH" in complaint(environ, tmp_path)


def test_secrets_stay_out_of_repr(tmp_path):
    secrets = {"GITHUB_TOKEN": "hunter2", "DASHBOARD_PASSWORD": "hunter2", "DATABASE_URL": "postgres://u:hunter2@db/x"}
    shown = repr(load_settings(APP | secrets, tmp_path))
    assert "app_id='7'" in shown
    assert "hunter2" not in shown
    assert "KEY" not in shown


def test_saved_credentials_are_private_and_yield_to_the_environment(tmp_path):
    path = save_credentials(tmp_path / "data", CREDENTIALS)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]
    assert load_settings({}, tmp_path).app == CREDENTIALS
    assert load_settings(APP | {"GITHUB_APP_ID": "8"}, tmp_path).app.app_id == "8"


@pytest.mark.parametrize(
    ("change", "words"),
    [({"format": 2}, "newer version"), ({"webhook_secret": ""}, "damaged"), ({"private_key": "x"}, "holds a key")],
)
def test_saved_credentials_that_cannot_be_used_are_named(tmp_path, change, words):
    path = save_credentials(tmp_path / "data", CREDENTIALS)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert words in complaint({}, tmp_path)
    path.write_text("{")
    assert "credentials.json is damaged" in complaint({}, tmp_path)


def test_credentials_saved_in_format_1_open(tmp_path):
    saved = {"format": 1, "app_id": "7", "private_key": PEM, "webhook_secret": "hunter2"}
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "credentials.json").write_text(json.dumps(saved))
    assert load_settings({}, tmp_path).app == CREDENTIALS


@pytest.mark.parametrize("line", ROUTES)
@pytest.mark.parametrize("secrets", [APP, {"GITHUB_TOKEN": "hunter2"}], ids=["App", "token"])
def test_dotenv_does_not_decide_where_a_secret_of_the_shell_goes(tmp_path, monkeypatch, secrets, line):
    (tmp_path / ".env").write_text(line)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", secrets | {"HTTPS_PROXY": "http://127.0.0.1:2"})

    with pytest.raises(SettingsError, match=rf"\.env .* by {line.partition('=')[0]}\."):
        load_token_settings()


@pytest.mark.parametrize("line", ROUTES)
def test_a_route_is_accepted_from_the_place_that_has_the_secret(tmp_path, line):
    name, value = line.split("=")
    (tmp_path / ".env").write_text(line)
    assert load_settings(APP | {name: value}, tmp_path).app == CREDENTIALS

    (tmp_path / ".env").write_text(line + "".join(f'\n{name}="{value}"' for name, value in APP.items()))
    assert load_settings({"GITHUB_TOKEN": "unused"}, tmp_path).app == CREDENTIALS


@pytest.mark.parametrize("line", ["SAMEHERE_CONFIG=theirs.toml", "http_proxy=http://127.0.0.1:1"])
def test_dotenv_does_not_decide_where_a_ci_token_of_the_shell_goes(tmp_path, line):
    (tmp_path / ".env").write_text(line)
    settings = load_settings({"JENKINS_TOKEN": "hunter2"}, tmp_path)

    with pytest.raises(SettingsError, match=r"JENKINS_TOKEN .*\.env"):
        check_ci_tokens(settings, ["JENKINS_TOKEN"], trusts_checkout=True)


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True)


async def test_a_checkouts_own_configuration_gets_no_token_of_the_shell(world):
    git(world.home, "init", "-q")
    assert (await world.cli("scan", "acme/widgets")).returncode == 0
    git(world.home, "add", "config.toml")
    world.build(pytest_log())

    for command in (["scan", "acme/widgets"], ["doctor"]):
        refused = await world.cli(*command)
        assert refused.returncode == 1
        assert "SAMEHERE_CONFIG=config.toml" in refused.stdout + refused.stderr
    assert not world.jenkins.requests

    assert (await world.cli("scan", "acme/widgets", SAMEHERE_CONFIG="config.toml")).returncode == 0
