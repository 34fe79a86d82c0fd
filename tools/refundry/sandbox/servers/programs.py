"""Finds PostgreSQL, Java and Kafka on this machine, or installs them into the user's cache."""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from refundry.sandbox.processes import ProcessGroup, SandboxError

Progress = Callable[[str], None]

KAFKA_VERSION = "4.1.2"
_OLDEST_POSTGRES = 14
_OLDEST_JAVA = 17

# Named by coordinates only, so that Maven's own mirror settings apply.
_POM = f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>refundry</groupId><artifactId>sandbox-kafka</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def cache_folder() -> Path:
    if chosen := os.environ.get("REFUNDRY_CACHE"):
        return Path(chosen).absolute()
    # Root runs PostgreSQL as another user, who cannot reach into root's home.
    if os.geteuid() == 0:
        return Path("/var/cache/refundry")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "refundry"


async def postgres_folder(progress: Progress) -> Path:
    """Returns the folder that holds both `initdb` and `postgres`."""
    if found := _installed_postgres():
        return found
    return await _from_conda_forge("postgresql", f">={_OLDEST_POSTGRES}", progress) / "bin"


def _installed_postgres() -> Path | None:
    on_path = [Path(found).resolve()] if (found := shutil.which("postgres")) else []
    # Debian keeps the server's programs off the PATH.
    for server in on_path + sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))[::-1]:
        usable = server.with_name("initdb").exists() and _others_can_run(server)
        if usable and _major_version(server, "--version") >= _OLDEST_POSTGRES:
            return server.parent
    return None


async def java(progress: Progress) -> Path:
    """Returns the path of a recent enough `java`, installing one if need be."""
    found = shutil.which("java")
    if found and _major_version(Path(found), "-version") >= _OLDEST_JAVA:
        return Path(found)
    return await _from_conda_forge("openjdk", f">={_OLDEST_JAVA},<22", progress) / "bin" / "java"


async def kafka_libraries(process_group: ProcessGroup, progress: Progress) -> Path:
    """Returns the folder of Kafka's jars, fetching them with Maven the first time."""
    async with _installing(f"kafka-{KAFKA_VERSION}") as (folder, needed):
        if needed:
            maven, environment = shutil.which("mvn"), {}
            if maven is None or not shutil.which("java"):
                prefix = await _from_conda_forge("maven", ">=3.8,<4", progress)
                maven, environment = f"{prefix}/bin/mvn", {"JAVA_HOME": f"{prefix}/lib/jvm"}
            progress(f"Fetching Apache Kafka {KAFKA_VERSION} with Maven (once)")
            (folder / "pom.xml").write_text(_POM)
            command = [maven, "-B", "-f", f"{folder}/pom.xml", _COPY_DEPENDENCIES]
            options = [f"-DoutputDirectory={folder}/libs", "-DincludeScope=runtime"]
            child = process_group.spawn("maven", command + options, environment=environment)
            if await child.ended(within_s=900):
                raise child.failure()
    return folder / "libs"


async def _from_conda_forge(package: str, versions: str, progress: Progress) -> Path:
    async with _installing(package) as (folder, needed):
        if needed:
            import rattler

            progress(f"Installing {package} from conda-forge into {folder} (once)")
            try:
                records = await rattler.solve(
                    ["conda-forge"],
                    [f"{package} {versions}"],
                    virtual_packages=rattler.VirtualPackage.detect(),
                )
                await rattler.install(records, folder, show_progress=False)
            except Exception as error:
                raise SandboxError(f"could not install {package}: {error}") from None
    return folder


@asynccontextmanager
async def _installing(name: str) -> AsyncIterator[tuple[Path, bool]]:
    """Yields a cache folder under a lock, and whether it still has to be filled.

    One process installs at a time, and an install that was cut short is begun again.
    """
    folder, done = cache_folder() / name, cache_folder() / f"{name}.done"
    cache_folder().mkdir(parents=True, exist_ok=True)
    with (cache_folder() / f"{name}.lock").open("w") as lock:
        await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)
        needed = not (done.exists() and folder.is_dir())
        if needed:
            done.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        yield folder, needed
        done.touch()


def _others_can_run(program: Path) -> bool:
    return os.geteuid() != 0 or all(folder.stat().st_mode & 0o001 for folder in program.parents)


def _major_version(program: Path, flag: str) -> int:
    try:
        said = subprocess.run([program, flag], capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return 0
    match = re.search(r'(?:\(PostgreSQL\) |version ")([0-9]+)', said.stdout + said.stderr)
    return int(match[1]) if match and said.returncode == 0 else 0
