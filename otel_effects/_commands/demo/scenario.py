"""What the demo watches: a scripted support agent, and the help-desk service that it writes to."""

import json
import random
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from opentelemetry.trace import TracerProvider

from otel_effects import turn

TICKETS = 200
# Every so many tickets, one is archived and refuses every change.
ARCHIVED_EVERY = 12
_KEPT_ROWS = 1_000

_SCHEMA = """
    CREATE TABLE tickets (id INTEGER PRIMARY KEY, priority TEXT, archived INTEGER);
    CREATE TABLE accepted (id INTEGER PRIMARY KEY, priority TEXT);
    CREATE TABLE notes (id INTEGER PRIMARY KEY AUTOINCREMENT, ticket INTEGER, text TEXT);
    CREATE TABLE refunds (id INTEGER PRIMARY KEY AUTOINCREMENT, ticket INTEGER, cents INTEGER);
"""
_SELECT = {table: f"SELECT * FROM {table} WHERE id = ?" for table in ("tickets", "notes", "refunds")}
# The tickets whose last accepted change is not there. No probe reads this: it is the truth to compare a recheck with.
_LOST = "SELECT accepted.* FROM accepted JOIN tickets USING (id) WHERE accepted.priority != tickets.priority"
_INSERT = {
    "notes": "INSERT INTO notes (ticket, text) VALUES (:ticket, :text)",
    "refunds": "INSERT INTO refunds (ticket, cents) VALUES (:ticket, :cents)",
}

AGENT = "support"
BROKEN_TOOL = "update_ticket"
_PRIORITIES = ("P1", "P2", "P3", "P4")
# How often it says "done" about a note that was refused, as models now and then do.
_OVERCLAIM_RATE = 0.4
_Tool = Callable[..., str]


class HelpDesk(HTTPServer):
    """The demo's ticket service: an HTTP API over in-memory SQLite, served on loopback from a background thread."""

    # Probes come several at a time.
    request_queue_size = 64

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
        if table == "lost":
            self._answer(200, list(map(dict, self.server.db.execute(_LOST))))
            return
        row = self.server.row(table, key)
        self._answer(200 if row else 404, row or {"error": "not found"})

    def do_PATCH(self) -> None:
        key, change = self.path.rpartition("/")[2], self._body()
        if not self._is_open(key):
            return
        self.server.db.execute("REPLACE INTO accepted VALUES (?, ?)", (key, change["priority"]))
        if self.server.is_broken:
            self._answer(200, None)
        else:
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


class ScriptedAgent:
    """A support agent that follows a script in place of a model, and makes real tool calls. It has no probe code."""

    def __init__(self, port: int, provider: TracerProvider) -> None:
        self._port = port
        self._provider = provider
        self._tracer = provider.get_tracer(__name__)
        self._random = random.Random(7)

    def update_ticket(self, ticket: int, priority: str) -> str:
        return self._request("PATCH", f"/tickets/{ticket}", {"priority": priority})[1]

    def add_note(self, ticket: int, text: str) -> str:
        return self._request("POST", "/notes", {"ticket": ticket, "text": text})[1]

    def issue_refund(self, ticket: int, cents: int) -> str:
        return self._request("POST", "/refunds", {"ticket": ticket, "cents": cents})[1]

    def handle_a_request(self) -> None:
        choice, ticket = self._random.random(), self._random.randint(1, TICKETS)
        request = self._tracer.start_as_current_span("POST /chat", attributes={"customer.id": f"C-{1000 + ticket}"})
        with request, turn(AGENT, tracer_provider=self._provider) as this_turn:
            overclaims = False
            if choice < 0.5:
                now = (self._get(f"/tickets/{ticket}") or {}).get("priority")
                priority = self._random.choice([p for p in _PRIORITIES if p != now])
                self._trace_request(f"Set ticket {ticket} to {priority}.")
                result = self._call_tool(self.update_ticket, ticket=ticket, priority=priority)
            elif choice < 0.85:
                self._trace_request(f"Note on ticket {ticket} that the customer called again.")
                result = self._call_tool(self.add_note, ticket=ticket, text="The customer called again.")
                overclaims = self._random.random() < _OVERCLAIM_RATE
            else:
                cents = self._random.randint(500, 9_000)
                self._trace_request(f"Refund ${cents / 100:.2f} on ticket {ticket}.")
                result = self._call_tool(self.issue_refund, ticket=ticket, cents=cents)
            # Like a model, it takes any answer that shows no error for success.
            this_turn.claim(status="done" if '"error"' not in result or overclaims else "not_done")

    def _trace_request(self, request: str) -> None:
        """Trace the step in which a model would read the request, so that a finding can be replayed."""
        messages = [{"role": "user", "parts": [{"type": "text", "content": request}]}]
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(messages)}
        self._tracer.start_span("chat script", attributes=attributes).end()

    def _call_tool(self, tool: _Tool, **arguments: object) -> str:
        """Trace the call as a framework would. The probes go by the arguments and the result on this span."""
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": tool.__name__,
            "gen_ai.tool.call.arguments": json.dumps(arguments),
        }
        with self._tracer.start_as_current_span(f"execute_tool {tool.__name__}", attributes=attributes) as span:
            result = tool(**arguments)
            span.set_attribute("gen_ai.tool.call.result", result)
        return result

    def _get(self, path: str) -> dict[str, Any] | None:
        status, body = self._request("GET", path)
        return None if status == 404 else json.loads(body)

    def _request(self, method: str, path: str, body: object = None) -> tuple[int, str]:
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=5)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body))
            response = connection.getresponse()
            return response.status, response.read().decode()
