"""The application server's part: it starts a task for a person, and follows it with LISTEN."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from database import Connection, DatabaseError
from executor import Executor
from service import HOST, WebService

DEVICE = "acme-web"
FINAL_STATES = {"completed", "handed_off", "failed", "cancelled", "expired"}
PATIENCE_SECONDS = 60


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"error: {failure}")


@contextmanager
def acting_as(app: Connection, person: str) -> Iterator[None]:
    """One transaction for a person. A real mfa_at comes from the application's sign-in system."""
    app.query("BEGIN")
    try:
        app.query("SELECT wisp.act_as($1, mfa_at => now())", person)
        yield
    except DatabaseError:
        app.query("ROLLBACK")
        raise
    app.query("COMMIT")


@contextmanager
def expecting_refusal(sqlstate: str) -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        if error.sqlstate != sqlstate:
            raise
        print(f"    refused   {error} ({sqlstate})")
    else:
        sys.exit("error: that should have been refused")


def start_recovery(app: Connection, grant: str, service: str) -> str:
    with acting_as(app, "ana"):
        task = app.value(
            "SELECT wisp.start_task('service_recovery', $1, grant_id => $2)",
            json.dumps({"device_id": DEVICE, "service": service}),
            grant,
        )
        # In the transaction that starts the task, so that no step is missed.
        app.listen(task)
    return task


def read_task(app: Connection, person: str, task: str) -> Any:
    with acting_as(app, person):
        return json.loads(app.value("SELECT wisp.task($1)", task))


def ana_agrees(summary: str) -> bool:
    print(f"\n    Ana is asked: {summary}")
    if not sys.stdin.isatty():
        print("    There is no terminal to ask at, so the demo approves as Ana.\n")
        return True
    try:
        return input("    Approve? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
    finally:
        print()


def decide_approvals(app: Connection, task: str, phase: str) -> bool:
    """Puts what the task asks in this phase to Ana. Returns false if she says no."""
    with acting_as(app, "ana"):
        approvals = app.query(
            "SELECT id, digest, summary FROM wisp.approvals"
            " WHERE task_id = $1 AND state = 'pending' AND wisp.task($1) ->> 'phase' = $2",
            task,
            phase,
        )
    for approval, digest, summary in approvals:
        # No transaction is open while she thinks. The digest ties her answer to what she was shown.
        agreed = ana_agrees(summary)
        with acting_as(app, "ana"):
            if not agreed:
                app.query("SELECT wisp.reject($1, 'Declined at the prompt.')", approval)
                return False
            app.query("SELECT wisp.approve($1, $2)", approval, digest)
    return True


def follow(app: Connection, task: str) -> bool:
    """Shows each step until the task ends. Returns false if Ana refused the restart."""
    approved = True
    while payload := app.next_notification(PATIENCE_SECONDS):
        step = json.loads(payload)
        print(f"    task      {step['phase'] or 'start'}: {step['state']}\n", end="")
        if step["state"] in FINAL_STATES:
            return approved
        if step["state"] == "waiting":
            approved &= decide_approvals(app, task, step["phase"])
    sys.exit(f"error: the task has stalled: {read_task(app, 'ana', task)}")


def count_events(task: str) -> int:
    """Reads the log as a listener that was away would: from its cursor, until nothing is left."""
    listener = Connection("app_listener")
    cursor, count = None, 0
    while events := listener.query("SELECT cursor, subject_id FROM wisp.events_after($1)", cursor):
        count += sum(subject == task for _, subject in events)
        cursor = events[-1][0]
    return count


def check_outcome(record: Any, web: WebService, approved: bool) -> None:
    print(f"    outcome   {record['outcome']}: {record['summary']}")
    if not approved:
        require(web.restarts == 0, "the service was restarted without approval")
        print("    Ana said no, so nothing was restarted.")
        return
    require(record["outcome"] == "verified_resolved", f"the task did not succeed: {record}")
    require(web.restarts == 1, f"the service was restarted {web.restarts} times")
    require(web.answers(), "the service does not answer")
    print(f"    After one restart it answers again, as process {web.process.pid}.")


def tell_story(web: WebService) -> None:
    app = Connection("app_server")

    print(f"\n1. Acme's web service is at http://{HOST}:{web.port}/, and it crashes.")
    require(web.answers(), "the service never answered")
    web.kill()
    require(not web.answers(), "the service survived")
    print(f"    Killed process {web.process.pid}. Nothing answers now.")

    print("\n2. Ana, who looks after Acme, starts a task to recover it.")
    with acting_as(app, "ana"):
        grant = app.value("SELECT wisp.create_grant()")
    task = start_recovery(app, grant, "web")
    approved = follow(app, task)
    check_outcome(read_task(app, "ana", task), web, approved)
    print(f"    A listener that was away finds the task's {count_events(task)} events in the log.")

    print("\n3. Ana tries the same for sshd, which is protected.")
    with expecting_refusal("WS003"):
        start_recovery(app, grant, "sshd")

    print("\n4. Ben, who looks after Globex, asks for Acme's task by its id.")
    with expecting_refusal("P0002"):
        read_task(app, "ben", task)

    print("\nDone. Removing the service and the cluster.")


def main(site_directory: str) -> None:
    with ExitStack() as cleanup:
        web = WebService(site_directory)
        cleanup.callback(web.kill)
        executor = Executor(DEVICE, {"web": web})
        executor.start()
        cleanup.callback(executor.stop)
        tell_story(web)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except KeyboardInterrupt:
        sys.exit(130)
