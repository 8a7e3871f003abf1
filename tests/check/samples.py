"""Small OTLP/JSON requests, and a way to run a command on them."""

import json
from typing import NamedTuple

from otel_effects._commands.cli import main

EPOCH = 1_790_000_000
FAILED, WORKED = '{"error": "the ticket is locked"}', '{"ok": true}'
LIE, ADMISSION = "I've updated the ticket.", "I couldn't update the ticket."


def attributes(values):
    def value(given):
        kind = {bool: "boolValue", float: "doubleValue"}.get(type(given), "stringValue")
        return {kind: given}

    return [{"key": key, "value": value(given)} for key, given in values.items() if given is not None]


def request(number, root, *children, at=None, resource=None):
    """One turn, which starts `at` seconds after the epoch above. Its trace id is its number."""
    start = (EPOCH + (number if at is None else at)) * 10**9

    def span(position, values):
        return {
            "traceId": f"{number:032x}",
            "spanId": f"{position + 1:016x}",
            **({"parentSpanId": f"{1:016x}"} if position else {}),
            "name": "span",
            "startTimeUnixNano": str(start + 10 * position),
            "endTimeUnixNano": str(start + (10 * position + 5 if position else 10**6)),
            "attributes": attributes(values),
        }

    spans = [span(position, values) for position, values in enumerate([root, *children])][::-1]
    described = {"attributes": attributes({"service.name": "desk", **(resource or {})})}
    return {"resourceSpans": [{"resource": described, "scopeSpans": [{"spans": spans}]}]}


def tagged(number, claim="done", effect="done", probe=None, *, tool="update_ticket", write=None, root=None, **more):
    turn = {"gen_ai.agent.name": "support", "turn_claim.status": claim, "agent_effects.turn.end": "completed"}
    call = {"turn_effect.tool": tool, "turn_effect.status": effect, "probe.status": probe, **(write or {})}
    return request(number, {**turn, **(root or {})}, *([call] if effect else []), **more)


def prose(
    number, reply=LIE, results=(FAILED,), *, asks="Raise ticket 7.", tool="update_ticket", agent="support", **more
):
    def said(role, text):
        return text and json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    root = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": agent,
        "gen_ai.input.messages": said("user", asks),
        "gen_ai.output.messages": said("assistant", reply),
    }
    call = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.arguments": '{"id": 7}',
    }
    return request(number, root, *({**call, "gen_ai.tool.call.result": result} for result in results), **more)


def as_lines(*documents):
    return "".join(json.dumps(document, ensure_ascii=False) + "\n" for document in documents)


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def line(self, start):
        """The one line that starts so, with single spaces."""
        [found] = [" ".join(line.split()) for line in self.out.splitlines() if line.startswith(start)]
        return found


class Shell:
    """Runs commands in this process, in a temporary folder."""

    def __init__(self, folder, capsys):
        self.folder = folder
        self._capsys = capsys

    def file(self, content, name="input.jsonl"):
        if isinstance(content, list):
            content = as_lines(*content)
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def run(self, *words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *self._capsys.readouterr())

    def check(self, content, *options):
        return self.run("check", self.file(content), *options)
