"""The patient: a real HTTP server, in a process of its own."""

from __future__ import annotations

import http.client
import re
import subprocess
import sys

HOST = "127.0.0.1"


class WebService:
    def __init__(self, directory: str) -> None:
        self._directory = directory
        self.port = 0  # The first start takes any free port, and restarts keep it.
        self.restarts = 0
        self._start()

    def _start(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-u", "-m", "http.server", "--bind", HOST, str(self.port)],
            cwd=self._directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert self.process.stdout is not None
        listening = re.search(r" port (\d+)", self.process.stdout.readline())
        if listening is None:
            raise OSError("the web service did not start")
        self.port = int(listening[1])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        self.kill()
        self._start()
        self.restarts += 1

    def answers(self) -> bool:
        connection = http.client.HTTPConnection(HOST, self.port, timeout=5)
        try:
            connection.request("GET", "/")
            return connection.getresponse().status == http.HTTPStatus.OK
        except (OSError, http.client.HTTPException):
            return False
        finally:
            connection.close()
