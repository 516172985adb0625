"""Programs that the tests cannot fetch for themselves, and the files in docker/."""

import json
import shutil
import urllib.request
from pathlib import Path

from stream.local.process import HOST, Server, free_port
from stream.local.programs import Unavailable
from tests.conftest import obtain

DOCKER = Path(__file__).parents[2] / "docker"


def installed(package, *names):
    """The first of `names` that is on PATH. Debian has it in `package`."""

    def find():
        if found := next(filter(None, map(shutil.which, names)), None):
            return found
        raise Unavailable(f"{names[0]} is not on PATH; Debian's package {package} has it")

    return obtain(find)


def alertmanager(folder, config=DOCKER / "alertmanager/alertmanager.yml"):
    port = free_port()
    command = [installed("prometheus-alertmanager", "alertmanager", "prometheus-alertmanager")]
    command += [f"--web.listen-address={HOST}:{port}", "--cluster.listen-address="]
    command += [f"--config.file={config}", f"--storage.path={folder}"]
    return Server("alertmanager", command, port, folder)


def prometheus(folder, config):
    port = free_port()
    command = [installed("prometheus", "prometheus"), f"--web.listen-address={HOST}:{port}", f"--config.file={config}"]
    return Server("prometheus", [*command, f"--storage.tsdb.path={folder / 'tsdb'}"], port, folder)


def ask(server, path):
    with urllib.request.urlopen(f"http://{server.address}{path}", timeout=20) as response:
        return json.load(response)
