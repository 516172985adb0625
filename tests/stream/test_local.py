"""The servers that the project starts bind loopback and never outlive their starter."""

import signal
import subprocess
import sys

import psutil
import pytest

from stream.cli.services import _local_port
from stream.local import process
from stream.local.process import Server, free_port, listening
from tests.site import until


def test_services_listen_where_they_are_told_and_stop_with_their_command(kafka, redis, tmp_path):
    ports = free_port(), free_port()
    config = tmp_path / "offbeat.toml"
    config.write_text(f'kafka.servers = "localhost:{ports[0]}"\nredis.url = "redis://localhost:{free_port()}"')
    line = ["-m", "stream", "services", "--config", config, "--redis-port", str(ports[1])]
    with subprocess.Popen(["env", f"TMPDIR={tmp_path}", sys.executable, *line]) as command:
        try:
            until(lambda: all(map(listening, ports)))
            servers = psutil.Process(command.pid).children(recursive=True)
            bound = {
                each.laddr.ip for server in servers for each in server.net_connections() if each.status == "LISTEN"
            }
        finally:
            command.send_signal(signal.SIGINT)
    assert bound == {"127.0.0.1"}
    until(lambda: not any(map(listening, ports)))


@pytest.mark.parametrize(
    ("url", "port", "warned"),
    [
        ("redis://:hunter2@127.0.0.1:7000/0", 7000, False),
        ("redis://localhost", 6379, False),
        ("redis://:hunter2@redis.example:7000", 6379, True),
        ("redis://localhost:99999", 6379, True),
        ("unix:///run/redis.sock", 6379, True),
    ],
)
def test_services_take_a_port_only_from_a_local_address(url, port, warned, capsys):
    assert _local_port("redis.url", url, 6379) == port
    said = capsys.readouterr().err
    assert ("redis.url" in said, "hunter2" in said) == (warned, False)


def test_ctrl_c_while_a_server_starts_stops_it_before_its_folder_goes(tmp_path, monkeypatch):
    def interrupt(_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(process.time, "sleep", interrupt)
    with pytest.raises(KeyboardInterrupt), (server := Server("slow", ["sleep", "60"], free_port(), tmp_path)):
        pass
    assert server.process.returncode == -signal.SIGKILL
