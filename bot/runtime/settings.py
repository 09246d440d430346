"""The process's settings, from its environment and from `.env`."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from urllib.parse import SplitResult, urlsplit

from dotenv.parser import parse_stream

from bot.runtime.credentials import FILE_NAME, AppCredentials, CredentialsError, load_credentials, read_private_key
from bot.runtime.shell_secrets import checkout_refusal, dotenv_refusal
from bot.runtime.text import decode

PUBLIC_API = "https://api.github.com"
MAX_FILE_BYTES = 1024 * 1024
_SERVER_ONLY = ("DATABASE_URL", "HOST", "PORT", "PUBLIC_URL")
_KEY_CURE = "Use the whole .pem file from the App's settings on GitHub, under Private keys."
_UNQUOTED_PEM = re.compile(r"=[ \t]*(-----BEGIN [A-Z ]+-----[ \t]*\n[\w+/=\s]+-----END [A-Z ]+-----)")


class SettingsError(Exception):
    """A setting cannot be used. The message names the variable and the cure, and never a value, which may be secret."""


@dataclass(frozen=True)
class Settings:
    app: AppCredentials | None
    token: str | None = field(repr=False)
    api_url: str
    web_url: str
    database_url: str = field(repr=False)
    data_dir: Path
    host: str
    port: int
    public_url: str | None
    dashboard_password: str | None = field(repr=False)
    config_path: Path
    environ: Mapping[str, str] = field(repr=False)
    from_dotenv: frozenset[str] = frozenset()
    """The variables whose value in `environ` is that of `.env`."""


def load_settings(environ: Mapping[str, str] | None = None, directory: Path | None = None) -> Settings:
    directory = (directory or Path.cwd()).absolute()
    shell = _merged(os.environ if environ is None else environ)
    env = _merged(_read_dotenv(directory / ".env"), shell)
    settings = _settings(env, directory, _app(env, directory), env.keys() - shell.keys())
    _check_github_secret(settings, _key_variable(env))
    return settings


def load_token_settings(read_dotenv: bool = True, *, needs_token: bool = True) -> Settings:
    """Load the settings of a command that takes a token, or else the App.

    The server's own variables are ignored: such commands run in projects with a PORT or DATABASE_URL of their own.
    """
    directory, shell = Path.cwd(), _merged(os.environ)
    env = _merged(_read_dotenv(directory / ".env") if read_dotenv else {}, shell)
    app = None if "GITHUB_TOKEN" in env or not needs_token else _app(env, directory)
    ours = {name: value for name, value in env.items() if name not in _SERVER_ONLY}
    settings = _settings(ours, directory, app, env.keys() - shell.keys())
    if needs_token and settings.token is None and app is None:
        raise SettingsError("GITHUB_TOKEN is not set. Set it to a token that can read the repository: `gh auth token`.")
    _check_github_secret(settings, "GITHUB_TOKEN" if settings.token else _key_variable(env))
    return settings


def check_ci_tokens(settings: Settings, variables: Iterable[str | None], *, trusts_checkout: bool) -> None:
    """Raises SettingsError if a file of this folder would decide where one of these tokens of the shell is sent."""
    for variable in variables:
        if variable is None or variable not in settings.environ:
            continue
        refusal = dotenv_refusal(variable, settings.from_dotenv, ["SAMEHERE_CONFIG"])
        if not (refusal or trusts_checkout or "SAMEHERE_CONFIG" in settings.environ):
            refusal = checkout_refusal(variable, settings.from_dotenv, settings.config_path)
        if refusal:
            raise SettingsError(refusal)


def _check_github_secret(settings: Settings, variable: str) -> None:
    addresses = [] if settings.api_url == PUBLIC_API else ["GITHUB_API_URL"]
    if variable in settings.environ and (refusal := dotenv_refusal(variable, settings.from_dotenv, addresses)):
        raise SettingsError(refusal)


def _key_variable(env: Mapping[str, str]) -> str:
    return "GITHUB_PRIVATE_KEY" if "GITHUB_PRIVATE_KEY" in env else "GITHUB_PRIVATE_KEY_PATH"


def _merged(*sources: Mapping[str, str]) -> dict[str, str]:
    return {name: value.strip() for source in sources for name, value in source.items() if value.strip()}


def _settings(env: dict[str, str], directory: Path, app: AppCredentials | None, from_dotenv: Iterable[str]) -> Settings:
    api_url, web_url = _github_addresses(env.get("GITHUB_API_URL", PUBLIC_API))
    return Settings(
        app=app,
        token=_token(env.get("GITHUB_TOKEN")),
        api_url=api_url,
        web_url=web_url,
        database_url=_database_url(env.get("DATABASE_URL", "sqlite:///data/samehere.db"), directory),
        data_dir=directory / "data",
        host=env.get("HOST", "0.0.0.0"),
        port=_port(env.get("PORT", "8080")),
        public_url=public_address(env["PUBLIC_URL"]) if "PUBLIC_URL" in env else None,
        dashboard_password=env.get("DASHBOARD_PASSWORD"),
        config_path=_path(env.get("SAMEHERE_CONFIG", "config.toml"), directory),
        environ=MappingProxyType(env),
        from_dotenv=frozenset(from_dotenv),
    )


def public_address(url: str) -> str:
    """The server's address from outside, without a trailing slash or the `/webhook` that people paste with it."""
    return _address("PUBLIC_URL", url, "https://bot.example.org").geturl().removesuffix("/webhook")


def _read_dotenv(path: Path) -> dict[str, str]:
    # A virtual environment is often called .env too.
    if path.is_dir() or not path.exists():
        return {}
    text = _UNQUOTED_PEM.sub(r'="\1"', _read_text(path, str(path)))
    values = {}
    # The parser is used directly because dotenv_values skips a bad line, and expands a "${" inside a secret.
    for binding in parse_stream(io.StringIO(text)):
        written = binding.original.string
        line = binding.original.line + written[: len(written) - len(written.lstrip())].count("\n")
        if binding.error or (binding.key and binding.value is None):
            raise SettingsError(f"{path}, line {line}: write NAME=value, and close any quote that the value opens.")
        if binding.key and binding.value:
            if "\N{REPLACEMENT CHARACTER}" in binding.value:
                raise SettingsError(f"{path}, line {line}: a character cannot be read. Save the file as UTF-8.")
            if re.match(r"[^=]*=\s*[“”‘’]", written):
                raise SettingsError(f'{path}, line {line}: use straight quotes (") in place of curly ones.')
            values[binding.key] = binding.value
    return values


def _read_text(path: Path, subject: str) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SettingsError(f"{subject} cannot be read ({error.strerror}). Check its path and permissions.") from None
    if len(data) > MAX_FILE_BYTES:
        raise SettingsError(f"{subject} is larger than the limit of 1 MiB. Check that it is the right file.")
    return decode(data)


def _path(written: str, directory: Path) -> Path:
    return directory / os.path.expanduser(written)  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def _app(env: Mapping[str, str], directory: Path) -> AppCredentials | None:
    return _app_from_environment(env, directory) or _saved_app(directory / "data")


def _app_from_environment(env: Mapping[str, str], directory: Path) -> AppCredentials | None:
    has_key = "GITHUB_PRIVATE_KEY" in env or "GITHUB_PRIVATE_KEY_PATH" in env
    given = {
        "GITHUB_APP_ID": "GITHUB_APP_ID" in env,
        "GITHUB_PRIVATE_KEY (or GITHUB_PRIVATE_KEY_PATH)": has_key,
        "GITHUB_WEBHOOK_SECRET": "GITHUB_WEBHOOK_SECRET" in env,
    }
    if not any(given.values()):
        return None
    if missing := [name for name, is_set in given.items() if not is_set]:
        raise SettingsError(
            f"The App's settings lack {' and '.join(missing)}. "
            "Set its id, private key and webhook secret together, or none of them to use the set-up page."
        )
    # GitHub takes the client id in place of the App's number.
    if not re.fullmatch(r"[0-9]{1,20}|Iv[\w.]+", env["GITHUB_APP_ID"]):
        raise SettingsError("GITHUB_APP_ID must be the number shown as App ID in the App's settings on GitHub.")
    return AppCredentials(env["GITHUB_APP_ID"], _private_key(env, directory), env["GITHUB_WEBHOOK_SECRET"])


def _private_key(env: Mapping[str, str], directory: Path) -> str:
    subject, pasted = "GITHUB_PRIVATE_KEY", env.get("GITHUB_PRIVATE_KEY")
    if pasted is None:
        subject = "The file that GITHUB_PRIVATE_KEY_PATH names"
        if "-----BEGIN" in env["GITHUB_PRIVATE_KEY_PATH"]:
            raise SettingsError("GITHUB_PRIVATE_KEY_PATH holds a key, not a path. Rename it to GITHUB_PRIVATE_KEY.")
        pasted = _read_text(_path(env["GITHUB_PRIVATE_KEY_PATH"], directory), subject)
    elif pasted.endswith(".pem"):
        raise SettingsError("GITHUB_PRIVATE_KEY holds a path, not a key. Rename it to GITHUB_PRIVATE_KEY_PATH.")
    try:
        return read_private_key(pasted)
    except CredentialsError as error:
        raise SettingsError(f"{subject} {error}. {_KEY_CURE}") from None


def _saved_app(data_dir: Path) -> AppCredentials | None:
    try:
        return load_credentials(data_dir)
    except CredentialsError as error:
        raise SettingsError(
            f"{data_dir / FILE_NAME} {error}. Restore it, or set GITHUB_APP_ID, GITHUB_PRIVATE_KEY and "
            "GITHUB_WEBHOOK_SECRET, or remove it to set up a new App."
        ) from None


def _token(token: str | None) -> str | None:
    if token and not re.fullmatch(r"[!-~]+", token):
        raise SettingsError("GITHUB_TOKEN holds a space or a character that no token has. Paste the token alone.")
    return token


def _address(variable: str, url: str, example: str) -> SplitResult:
    try:
        parts = urlsplit((url if "://" in url else f"https://{url}").rstrip("/"))
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s?#@\"'<>\\;]", url):
        raise SettingsError(f"{variable} must be a web address such as {example}, with no login or query.")
    return parts._replace(netloc=parts.netloc.lower())


def _github_addresses(url: str) -> tuple[str, str]:
    """The addresses of the API and of the web pages."""
    parts = _address("GITHUB_API_URL", url, "https://github.example.org/api/v3")
    site = parts.netloc.removeprefix("api.").removeprefix("www.")
    if site == "github.com" or site.endswith(".ghe.com"):
        return f"https://api.{site}", f"https://{site}"
    return parts.geturl(), parts.geturl().removesuffix("/api/v3")


def postgres_address(url: str) -> str | None:
    """The address in the driver's spelling; None if it is not PostgreSQL's."""
    kind, rest = _database_kind(url)
    return f"postgresql://{rest}" if kind in ("postgres", "postgresql") and rest else None


def _database_kind(url: str) -> tuple[str, str]:
    """The scheme without any `+driver`, and what follows it."""
    scheme, _, rest = url.partition("://")
    return scheme.lower().partition("+")[0], rest


def _database_url(url: str, directory: Path) -> str:
    if address := postgres_address(url):
        return address
    kind, rest = _database_kind(url)
    if kind == "sqlite" and rest.startswith("/") and rest[1:] not in ("", ":memory:"):
        return f"sqlite:///{_path(rest[1:], directory)}"
    raise SettingsError("DATABASE_URL must be sqlite:///PATH (a file) or postgresql://USER:PASSWORD@HOST/NAME.")


def _port(written: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", written) or int(written) > 65535:
        raise SettingsError("PORT must be a number up to 65535, such as 8080.")
    return int(written)
