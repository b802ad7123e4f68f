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
WAITING_FOR = {"approval": "Ana's approval", "command": "the executor", "timer": "the next read"}


def show(label: str, text: str) -> None:
    print(f"    {label:<13}{text}")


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
        print(f"    Refused: {error} ({sqlstate})")
    else:
        sys.exit("error: that should have been refused")


def start_recovery(app: Connection, grant: str, service: str) -> str:
    with acting_as(app, "ana"):
        return app.value(
            "SELECT wisp.start_task('service_recovery', $1, grant_id => $2)",
            json.dumps({"device_id": DEVICE, "service": service}),
            grant,
        )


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


def decide(app: Connection, approval: str) -> bool:
    """Puts an approval to Ana, and returns her answer."""
    with acting_as(app, "ana"):
        [[digest, summary]] = app.query(
            "SELECT digest, summary FROM wisp.approvals WHERE id = $1", approval
        )
    # No transaction is open while she thinks. The digest ties her answer to what she was shown.
    agreed = ana_agrees(summary)
    with acting_as(app, "ana"):
        if agreed:
            app.query("SELECT wisp.approve($1, $2)", approval, digest)
        else:
            app.query("SELECT wisp.reject($1, 'Ana said no')", approval)
    return agreed


def events_of(task: str) -> Iterator[tuple[str, str, Any]]:
    """The events of a task and its operations. NOTIFY says when to read, and the cursor where."""
    listener = Connection("app_listener")
    listener.listen("wisp_events")
    cursor = None
    while True:
        events = listener.query(
            "SELECT cursor, type, subject_id, data FROM wisp.events_after($1)", cursor
        )
        for _, event, subject, text in events:
            data = json.loads(text)
            if task in (subject, data.get("task_id")):
                yield event, subject, data
        if events:
            cursor = events[-1][0]
        else:
            require(listener.next_notification(PATIENCE_SECONDS) is not None, "the task stalled")


def describe(app: Connection, action: str) -> str:
    with acting_as(app, "ana"):
        return app.value(
            "SELECT tool || coalesce(' answered ' || result::text, ': ' || reason)"
            " FROM wisp.actions WHERE id = $1",
            action,
        )


def follow(app: Connection, task: str) -> bool:
    """Shows each step until the task ends. Returns false if Ana refused the restart."""
    approved = True
    approval = phase = ""
    for event, subject, data in events_of(task):
        if event == "approval_required":
            approval = subject
        elif event in ("action_succeeded", "action_failed"):
            show("", describe(app, subject))
        elif event == "task_running" and data["phase"] != phase:
            phase = data["phase"]
            show(phase, step_description(app, phase))
        elif event == "task_waiting":
            show("", f"waiting for {WAITING_FOR.get(data['waiting_on'], data['waiting_on'])}")
            if data["waiting_on"] == "approval":
                approved &= decide(app, approval)
        elif subject == task and data["state"] in FINAL_STATES:
            break
    return approved


def step_description(app: Connection, phase: str) -> str:
    with acting_as(app, "ana"):
        return app.value(
            "SELECT step ->> 'description' FROM wisp.recipes, jsonb_array_elements(steps) step"
            " WHERE name = 'service_recovery' AND step ->> 'name' = $1",
            phase,
        )


def check_outcome(record: Any, web: WebService, approved: bool) -> None:
    print(f"\n    The task is {record['state']}, with the outcome {record['outcome']}.")
    print(f"    {record['summary'] or record['reason']}")
    if not approved:
        require(web.restarts == 0, "the service was restarted without approval")
        print("    Nothing was restarted.")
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

    print("\n2. Ana, who looks after Acme, starts a task to recover it.\n")
    with acting_as(app, "ana"):
        grant = app.value("SELECT wisp.create_grant()")
    task = start_recovery(app, grant, "web")
    approved = follow(app, task)
    check_outcome(read_task(app, "ana", task), web, approved)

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
