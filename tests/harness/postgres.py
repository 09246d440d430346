"""A throwaway PostgreSQL server on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.harness.bots import free_port


def find_postgres():
    """The folder of the server's programs: on PATH, or else the newest of Debian's."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    debian = [initdb.parent for initdb in Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return max(debian, key=lambda programs: float(programs.parent.name), default=None)


class Postgres:
    def __init__(self, programs):
        self._programs, self._port = programs, free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        self._running = False

    def __enter__(self):
        # Not under pytest's own folder, which only its owner can enter.
        self._home = Path(tempfile.mkdtemp(prefix="samehere-postgres-"))
        if self._user:
            shutil.chown(self._home, self._user)
        self._run("initdb", "--username=samehere", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._home)

    def start(self):
        if not self._running:
            settings = f"-p {self._port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off -c max_connections=200"
            self._run("pg_ctl", "start", "--wait", "--log=server.log", "-o", settings)
            self._running = True

    def stop(self):
        if self._running:
            self._run("pg_ctl", "stop", "--wait", "--mode=fast")
            self._running = False

    @contextmanager
    def database(self):
        """Yield the URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        try:
            yield self._url(name)
        finally:
            self.start()  # a test may have staged an outage
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _url(self, name):
        return f"postgresql://samehere@127.0.0.1:{self._port}/{name}"

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", self._home / "data", *arguments]
        result = subprocess.run(command, user=self._user, cwd=self._home, capture_output=True, text=True)
        if result.returncode:
            log = "".join(path.read_text() for path in self._home.glob("server.log"))
            raise RuntimeError(f"{program} failed:\n{result.stdout}{result.stderr}{log}")
