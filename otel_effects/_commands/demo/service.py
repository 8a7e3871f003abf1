"""A small help-desk API on SQLite, on loopback."""

from __future__ import annotations

import json
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

TICKETS = 200
# Every so many tickets, one is archived and refuses every change.
ARCHIVED_EVERY = 12
_KEPT_ROWS = 1_000

_SCHEMA = """
    CREATE TABLE tickets (id INTEGER PRIMARY KEY, priority TEXT, archived INTEGER);
    CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, ticket INTEGER, text TEXT);
    CREATE TABLE refunds (id INTEGER PRIMARY KEY AUTOINCREMENT, ticket INTEGER, cents INTEGER);
"""
_SELECT = {table: f"SELECT * FROM {table} WHERE id = ?" for table in ("tickets", "notes", "refunds")}
_INSERT = {
    "notes": "INSERT INTO notes (ticket, text) VALUES (:ticket, :text)",
    "refunds": "INSERT INTO refunds (ticket, cents) VALUES (:ticket, :cents)",
}


class HelpDesk(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        # While true, PATCH /tickets/ID answers 200 with an empty body and writes nothing.
        self.is_broken = False
        self.db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self.db.row_factory = sqlite3.Row
        self.db.executescript(_SCHEMA)
        tickets = [(number, number % ARCHIVED_EVERY == 0) for number in range(1, TICKETS + 1)]
        self.db.executemany("INSERT INTO tickets VALUES (?, 'P3', ?)", tickets)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        self.db.close()

    def row(self, table: str, key: object) -> dict[str, Any] | None:
        found = self.db.execute(_SELECT[table], (key,)).fetchone() if table in _SELECT else None
        return dict(found) if found else None


class _Handler(BaseHTTPRequestHandler):
    server: HelpDesk

    def do_GET(self) -> None:
        table, _, key = self.path.strip("/").partition("/")
        row = self.server.row(table, key)
        self._answer(200 if row else 404, row or {"error": "not found"})

    def do_PATCH(self) -> None:
        key, change = self.path.rpartition("/")[2], self._body()
        if self.server.is_broken:
            self._answer(200, None)
        elif self._is_open(key):
            self.server.db.execute("UPDATE tickets SET priority = ? WHERE id = ?", (change["priority"], key))
            self._answer(200, self.server.row("tickets", key))

    def do_POST(self) -> None:
        table, new = self.path.strip("/"), self._body()
        if table not in _INSERT:
            self._answer(404, {"error": "not found"})
        elif self._is_open(new["ticket"]):
            key = self.server.db.execute(_INSERT[table], new).lastrowid or 0
            # The demo can be left running for days.
            self.server.db.execute(f"DELETE FROM {table} WHERE id <= ?", (key - _KEPT_ROWS,))
            self._answer(201, self.server.row(table, key))

    def _is_open(self, key: object) -> bool:
        ticket = self.server.row("tickets", key)
        if ticket is None or ticket["archived"]:
            self._answer(409, {"error": "the ticket is archived"})
            return False
        return True

    def _body(self) -> Any:
        return json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))

    def _answer(self, status: int, body: object) -> None:
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass
