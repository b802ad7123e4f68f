"""Just enough of a PostgreSQL driver, over libpq, that the demo needs no Python package.

An application would use its own driver: anything with bound parameters and LISTEN will do.
"""

from __future__ import annotations

import ctypes
import os
import select
import time
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

DIAG_SQLSTATE = ord("C")
DIAG_MESSAGE = ord("M")
CONNECTION_OK = 0
COMMAND_OK = 1
TUPLES_OK = 2


class Notify(ctypes.Structure):
    _fields_ = [("channel", c_char_p), ("pid", c_int), ("payload", c_char_p)]


# Each function's result type, then its argument types.
SIGNATURES: dict[str, list[Any]] = {
    "PQclear": [None, c_void_p],
    "PQconnectdb": [c_void_p, c_char_p],
    "PQconsumeInput": [c_int, c_void_p],
    "PQerrorMessage": [c_char_p, c_void_p],
    "PQescapeIdentifier": [c_void_p, c_void_p, c_char_p, c_size_t],
    "PQexecParams": [c_void_p, c_void_p, c_char_p, c_int, *[c_void_p] * 4, c_int],
    "PQfreemem": [None, c_void_p],
    "PQgetvalue": [c_char_p, c_void_p, c_int, c_int],
    "PQnfields": [c_int, c_void_p],
    "PQnotifies": [POINTER(Notify), c_void_p],
    "PQntuples": [c_int, c_void_p],
    "PQresultErrorField": [c_char_p, c_void_p, c_int],
    "PQresultStatus": [c_int, c_void_p],
    "PQsocket": [c_int, c_void_p],
    "PQstatus": [c_int, c_void_p],
}

pq = ctypes.CDLL(os.environ.get("LIBPQ", "libpq.so.5"))
for function, (result_type, *argument_types) in SIGNATURES.items():
    getattr(pq, function).restype = result_type
    getattr(pq, function).argtypes = argument_types


class DatabaseError(Exception):
    def __init__(self, message: bytes, sqlstate: bytes | None = None) -> None:
        super().__init__(message.decode().strip())
        self.sqlstate = (sqlstate or b"").decode()


class Connection:
    """A connection in autocommit mode, to the server that PGHOST and PGPORT name."""

    def __init__(self, role: str) -> None:
        self._handle = pq.PQconnectdb(f"user={role}".encode())
        if pq.PQstatus(self._handle) != CONNECTION_OK:
            raise DatabaseError(pq.PQerrorMessage(self._handle))

    def query(self, sql: str, *parameters: str | None) -> list[list[str]]:
        """Runs one statement, binding $1, $2 and so on. Values come back as text."""
        values = (c_char_p * len(parameters))(*(p if p is None else p.encode() for p in parameters))
        result = pq.PQexecParams(
            self._handle, sql.encode(), len(values), None, values, None, None, 0
        )
        try:
            if pq.PQresultStatus(result) not in (COMMAND_OK, TUPLES_OK):
                raise DatabaseError(
                    pq.PQresultErrorField(result, DIAG_MESSAGE) or pq.PQerrorMessage(self._handle),
                    pq.PQresultErrorField(result, DIAG_SQLSTATE),
                )
            columns = range(pq.PQnfields(result))
            return [
                [pq.PQgetvalue(result, row, column).decode() for column in columns]
                for row in range(pq.PQntuples(result))
            ]
        finally:
            pq.PQclear(result)

    def value(self, sql: str, *parameters: str | None) -> str:
        return self.query(sql, *parameters)[0][0]

    def listen(self, channel: str) -> None:
        # LISTEN takes no parameters, so libpq quotes the name.
        name = channel.encode()
        quoted = pq.PQescapeIdentifier(self._handle, name, len(name))
        statement = "LISTEN " + ctypes.string_at(quoted).decode()
        pq.PQfreemem(quoted)
        self.query(statement)

    def next_notification(self, timeout: float) -> str | None:
        """Returns the next payload, or None if there is none within so many seconds."""
        deadline = time.monotonic() + timeout
        while not (notify := pq.PQnotifies(self._handle)):
            remaining = max(deadline - time.monotonic(), 0)
            if not select.select([pq.PQsocket(self._handle)], [], [], remaining)[0]:
                return None
            if not pq.PQconsumeInput(self._handle):
                raise DatabaseError(pq.PQerrorMessage(self._handle))
        payload: str = notify.contents.payload.decode()
        pq.PQfreemem(notify)
        return payload
