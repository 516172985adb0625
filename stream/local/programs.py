"""Where the servers' programs come from: PATH, or else conda-forge and Maven Central, kept in a cache folder."""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from stream.errors import UserError

KAFKA_VERSION = "4.4.0"
KAFKA_NEEDS_JAVA = 17

POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>offbeat</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>"""


class Unavailable(UserError):
    """A program is not installed and could not be fetched."""


def program(name: str, package: str) -> Path:
    """The executable `name`, from PATH or else from conda-forge's `package`."""
    found = shutil.which(name)
    return Path(found) if found else _from_conda(package) / "bin" / name


def java() -> Path:
    if found := shutil.which("java"):
        banner = subprocess.run([found, "-version"], capture_output=True, text=True, check=False).stderr
        if (version := re.search(r'version "(\d+)', banner)) and int(version[1]) >= KAFKA_NEEDS_JAVA:
            return Path(found).resolve()
    return (_from_conda("openjdk") / "bin" / "java").resolve()


def kafka_jars() -> Path:
    def fetch(folder: Path) -> None:
        (folder / "pom.xml").write_text(POM)
        command = [str(program("mvn", "maven")), "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=."]
        environment = os.environ | {"JAVA_HOME": str(java().parents[1])}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            raise Unavailable(f"Maven could not fetch Apache Kafka {KAFKA_VERSION}: {done.stdout[-500:]}")

    return _cached(f"kafka-{KAFKA_VERSION}", fetch)


def _from_conda(package: str) -> Path:
    async def install(prefix: Path) -> None:
        try:
            import rattler

            found = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
            await rattler.install(found, prefix, show_progress=False)
        except Exception as error:  # rattler's errors share no base class
            raise Unavailable(
                f"{package} could not be fetched from conda-forge ({error}); install it, or the extra offbeat[demo]"
            ) from error

    return _cached(package, lambda prefix: asyncio.run(install(prefix)))


def _cached(name: str, fill: Callable[[Path], None]) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "offbeat", name)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            fill(folder)
            (folder / ".complete").touch()
    return folder
