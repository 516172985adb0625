"""No Docker engine is needed: these read the files, and run their commands as they stand."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from stream import settings
from stream.demo.ledger import LEDGER, RELATIONS
from stream.local.process import HOST, Server, free_port
from stream.local.programs import program
from tests.conftest import obtain
from tests.docker.programs import DOCKER
from tests.site import ready, until


@pytest.fixture(scope="module")
def services():
    command = [obtain(program, "docker-compose", "docker-compose"), "-f", DOCKER / "compose.yaml", "--profile", "*"]
    return json.loads(subprocess.check_output([*command, "config", "--format", "json"]))["services"]


def test_compose_publishes_on_loopback_alone_and_mounts_files_that_exist(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert "ports" not in services["worker"], "it could not be scaled"
    mounts = [mount for service in services.values() for mount in service["volumes"] if mount["type"] == "bind"]
    assert all(Path(mount["source"]).exists() and mount["read_only"] for mount in mounts)


def test_the_workers_settings_name_the_other_services(services):
    loaded = settings.load(DOCKER / "offbeat.toml")
    assert f"//{loaded.kafka.servers}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert all(re.split("[/:]+", url)[1] in services for url in (loaded.redis.url, loaded.alertmanager.url))
    assert loaded.ledger(LEDGER).relations == RELATIONS


def test_the_image_starts_a_worker_that_passes_its_health_check(site, monkeypatch):
    text = (DOCKER / "Dockerfile").read_text()
    check, entry, arguments = map(json.loads, re.findall(r"(?:CMD|ENTRYPOINT) (\[.*\])", text))
    port = free_port()
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("OFFBEAT_HTTP__BIND", f"{HOST}:{port}")
    with Server("worker", entry + arguments, port, site.folder) as worker:
        until(lambda: ready(worker))
        assert site.store.shards() == site.settings.kafka.shards, "it read offbeat.toml where it started"
        assert subprocess.run(check, check=False).returncode == 0
    assert subprocess.run(check, check=False, capture_output=True).returncode == 1
