"""The servers that the project starts bind loopback and never outlive their starter."""

import signal
import subprocess
import sys

import psutil
import pytest

from stream.local.process import free_port, listening
from tests.site import until


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_services_stop_with_their_command(kafka, redis, how, tmp_path):
    ports = free_port(), free_port()
    line = f"-m stream services --kafka-port {ports[0]} --redis-port {ports[1]}".split()
    with subprocess.Popen(["env", f"TMPDIR={tmp_path}", sys.executable, *line]) as command:
        try:
            until(lambda: all(map(listening, ports)))
            servers = psutil.Process(command.pid).children(recursive=True)
            bound = {
                each.laddr.ip for server in servers for each in server.net_connections() if each.status == "LISTEN"
            }
        finally:
            command.send_signal(how)
    assert bound == {"127.0.0.1"}
    until(lambda: not any(map(listening, ports)), seconds=10)
