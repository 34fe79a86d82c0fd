"""A real PgBouncer before the tests' PostgreSQL, set up as docs/deploying.md says."""

import os
import shutil
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from refundry.sandbox.processes import LOOPBACK, eventually, free_port

# Debian puts it in /usr/sbin, which only root has on the PATH.
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


@asynccontextmanager
async def pgbouncer(servers, **changes):
    """Yields the administrator's URL by way of a pooler in transaction mode."""
    server, port = urlsplit(servers.admin_url), free_port()
    logins = servers.process_group.folder / f"pgbouncer{port}.txt"
    logins.write_text(f'"{server.username}" "{server.password}"\n')
    settings = {
        "listen_addr": LOOPBACK,
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "scram-sha-256",
        "auth_file": logins,
        "auth_user": server.username,
        "pool_mode": "transaction",
        "max_client_conn": 400,
        "server_login_retry": 1,
        # Fewer sessions than a replica has connections, and another for each transaction.
        "default_pool_size": 5,
        "server_round_robin": 1,
        # It refuses to run as root.
        **({"user": "nobody"} if os.geteuid() == 0 else {}),
        **changes,
    }
    file = logins.with_suffix(".ini")
    file.write_text(
        f"[databases]\n{server.path[1:]} = host={server.hostname} port={server.port}\n[pgbouncer]\n"
        + "".join(f"{name} = {value}\n" for name, value in settings.items())
    )
    child = servers.process_group.spawn(file.stem, [PGBOUNCER, file])
    await eventually(
        "PgBouncer to start",
        lambda: child.require_running() or "process up" in child.log.read_text(),
    )
    try:
        yield servers.admin_url.replace(f"{server.hostname}:{server.port}", f"{LOOPBACK}:{port}")
    finally:
        await child.stop()
