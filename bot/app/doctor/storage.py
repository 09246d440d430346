"""Checks that the database can be written, and that what is on disk will last."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from bot.app.doctor.findings import Finding, fault, ok, warning
from bot.runtime.credentials import FILE_NAME
from bot.runtime.settings import Settings

_SQLITE = "sqlite:///"
# A variable that each of these hosts sets. They start every deployment on a fresh disk.
_FORGETFUL_HOSTS = {
    "DYNO": "Heroku or Dokku",
    "RENDER": "Render",
    "FLY_APP_NAME": "Fly.io",
    "RAILWAY_PROJECT_ID": "Railway",
    "KOYEB_APP_NAME": "Koyeb",
    "K_SERVICE": "Cloud Run",
    "VCAP_APPLICATION": "Cloud Foundry",
}


def check_database(url: str) -> Iterator[Finding]:
    file = _sqlite_file(url)
    yield _check_sqlite(file) if file else _check_postgres(url)


def check_disk(settings: Settings) -> Iterator[Finding]:
    saved = settings.data_dir / FILE_NAME
    uses_saved = settings.app is not None and "GITHUB_APP_ID" not in settings.environ
    if uses_saved and os.name == "posix" and saved.stat().st_mode & 0o077:
        yield warning(f"Other users can read {saved}.", f"Run chmod 600 {saved}")
    host = next((host for variable, host in _FORGETFUL_HOSTS.items() if variable in settings.environ), None)
    file = _sqlite_file(settings.database_url)
    if host and file and not _is_on_a_volume(file):
        yield fault(
            f"This looks like {host}, where a restart wipes the disk and the SQLite database with it.",
            "Set DATABASE_URL to a PostgreSQL database, or to a file on a mounted volume.",
        )
    if host and uses_saved and not _is_on_a_volume(saved):
        yield fault(
            f"This looks like {host}, where a restart wipes the disk and the App's credentials with it.",
            f"Set GITHUB_APP_ID, GITHUB_PRIVATE_KEY and GITHUB_WEBHOOK_SECRET to the values in {saved}.",
        )


def _sqlite_file(url: str) -> Path | None:
    return Path(url.removeprefix(_SQLITE)) if url.startswith(_SQLITE) else None


def _is_on_a_volume(file: Path) -> bool:
    return any(os.path.ismount(folder) for folder in file.resolve().parents[:-1])


def _check_sqlite(file: Path) -> Finding:
    # SQLite also writes its journal beside the file.
    folder = next(folder for folder in file.parents if folder.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK) or (file.exists() and not os.access(file, os.W_OK)):
        return fault(f"{file} cannot be written.", f"Let this user write in {folder}, or change DATABASE_URL.")
    if not file.exists():
        return ok(f"SQLite. The server will create {file}.")
    try:
        with closing(sqlite3.connect(file)) as connection:
            connection.execute("SELECT count(*) FROM sqlite_master")
    except sqlite3.Error as error:
        return fault(f"{file} cannot be opened ({error}).", "Restore it from a backup, or change DATABASE_URL.")
    return ok(f"SQLite, in {file}.")


def _check_postgres(url: str) -> Finding:
    try:
        import procrastinate  # noqa: F401
        import psycopg
    except ImportError:
        return fault("PostgreSQL needs the postgres extra.", "In the project's folder, run pip install '.[postgres]'")
    may_write = (
        "SELECT has_schema_privilege(current_schema(), 'CREATE') AND NOT current_setting('transaction_read_only')::bool"
    )
    try:
        with psycopg.connect(url, connect_timeout=5) as connection:
            if connection.execute(may_write).fetchone() != (True,):
                cure = "Point DATABASE_URL at the primary server, as a user who may create tables in its schema."
                return fault("PostgreSQL does not let this user create and write tables.", cure)
            return ok(f"PostgreSQL, database {connection.info.dbname} on {connection.info.host}.")
    except psycopg.Error as error:
        # With a stray @ or % in the password, the driver's message would quote a part of it.
        if url.count("@") > 1 or isinstance(error, psycopg.ProgrammingError):
            return fault("DATABASE_URL is not a valid address.", "Percent-encode any @, / or % in its password.")
        cause = str(error).partition("\n")[0]
        return fault(f"PostgreSQL cannot be used ({cause}).", "Check DATABASE_URL, and that the server is running.")
