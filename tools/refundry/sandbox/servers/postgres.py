"""A private PostgreSQL cluster, as durable as a real one."""

import os
import pwd
import secrets
import signal

import asyncpg

from refundry.runtime.db.database import DATABASE_ERRORS
from refundry.sandbox.processes import LOOPBACK, ChildProcess, ProcessGroup, eventually, free_port
from refundry.sandbox.servers.programs import Progress, postgres_folder


class LocalPostgres:
    """One PostgreSQL server, as a child process."""

    def __init__(self, process_group: ProcessGroup) -> None:
        self._process_group = process_group
        self._home = process_group.folder / "postgres"
        self._port = free_port()
        self._password = secrets.token_hex(16)
        self.child: ChildProcess | None = None
        # PostgreSQL refuses to run as root.
        nobody = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self._user = (nobody.pw_uid, nobody.pw_gid) if nobody else None
        self.admin_url = f"postgresql://postgres:{self._password}@{LOOPBACK}:{self._port}/postgres"

    async def create(self, progress: Progress) -> None:
        self._programs = await postgres_folder(progress)
        self._home.mkdir(mode=0o700)
        password_file = self._home / "password"
        password_file.write_text(self._password)
        if self._user:
            os.chown(self._home, *self._user)
            os.chown(password_file, *self._user)
        options = "--username=postgres --auth=scram-sha-256 --encoding=UTF8 --locale=C --no-sync"
        command = [self._programs / "initdb", self._home / "data", f"--pwfile={password_file}"]
        await self._process_group.run(
            "initdb", [*map(str, command), *options.split()], user=self._user
        )

    def require_tls(self, key_and_certificate: bytes) -> None:
        """Makes the server refuse any connection in the clear, from its next start."""
        data = self._home / "data"
        for name in ("server.key", "server.crt"):
            (data / name).touch(mode=0o600)
            (data / name).write_bytes(key_and_certificate)
            if self._user:
                os.chown(data / name, *self._user)
        (data / "pg_hba.conf").write_text("hostssl all all all scram-sha-256\n")
        with (data / "postgresql.conf").open("a") as settings:
            settings.write("ssl = on\n")

    async def start(self) -> None:
        settings = {
            "listen_addresses": LOOPBACK,
            "port": self._port,
            "unix_socket_directories": "",
            "max_connections": 400,
            # By default the server logs the values in a failed statement.
            "log_error_verbosity": "terse",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        child = self.child = self._process_group.spawn(
            "postgres",
            [self._programs / "postgres", "-D", self._home / "data", *options],
            environment={"LC_ALL": "C"},
            user=self._user,
        )

        async def answers() -> bool:
            child.require_running()
            try:
                await (await asyncpg.connect(self.admin_url, timeout=5)).close()
            except DATABASE_ERRORS:
                return False
            return True

        await eventually("PostgreSQL to start", answers)

    async def stop(self) -> None:
        """Stops the server at once, as in a crash. A kill would leave its shared memory behind."""
        if self.child:
            await self.child.stop(signal.SIGQUIT)
