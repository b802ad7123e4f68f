"""An executor: it carries out the commands for one device, outside the database."""

from __future__ import annotations

import json
import threading

from database import Connection
from service import WebService


class Executor(threading.Thread):
    def __init__(self, device: str, services: dict[str, WebService]) -> None:
        super().__init__()
        self._device = device
        self._services = services
        self._stopping = threading.Event()
        self._database = Connection("app_executor")

    def run(self) -> None:
        # Listen before the first claim, so that no command falls between the two.
        self._database.listen("wisp_commands")
        while not self._stopping.is_set():
            # The claim is a transaction by itself: once it returns, it cannot be rolled back.
            commands = self._database.query(
                "SELECT id, lease, tool, arguments"
                " FROM wisp.claim_commands(executor => 'demo', routes => ARRAY[$1::text])",
                self._device,
            )
            for command, lease, tool, arguments in commands:
                self._carry_out(command, lease, tool, json.loads(arguments))
            if not commands:
                self._database.next_notification(timeout=1)

    def stop(self) -> None:
        self._stopping.set()
        self.join()

    def _carry_out(self, command: str, lease: str, tool: str, arguments: dict[str, str]) -> None:
        try:
            result = json.dumps(self._perform(tool, arguments))
        except (LookupError, OSError) as error:
            self._database.query("SELECT wisp.fail_command($1, $2, $3)", command, lease, str(error))
        else:
            self._database.query("SELECT wisp.complete_command($1, $2, $3)", command, lease, result)

    def _perform(self, tool: str, arguments: dict[str, str]) -> dict[str, object]:
        # An argument only chooses among the services that we know. It never reaches a command line.
        service = self._services.get(arguments["service"])
        if service is None:
            raise LookupError("no such service")
        if tool == "get_service_status":
            return {"state": "running" if service.answers() else "stopped"}
        if tool == "restart_service":
            service.restart()
            return {"pid": service.process.pid}
        raise LookupError("no such tool")
