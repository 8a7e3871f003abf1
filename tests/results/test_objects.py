import enum
import io
import sqlite3
import subprocess
import uuid
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import PurePath
from types import MappingProxyType, SimpleNamespace
from typing import NamedTuple

import pytest

from otel_effects import Envelope
from otel_effects._classify.results import decode_result

from .outcomes import outcome, rows


class State(enum.Enum):
    SAVED = enum.auto()
    FAILED = enum.auto()


@dataclass(slots=True)
class Outcome:
    status: State
    error: object = None


class Pair(NamedTuple):
    ok: bool
    why: str


OBJECTS = {
    "done": [Outcome(State.SAVED), uuid.UUID(int=1), PurePath("error.txt"), b"ok", subprocess.CompletedProcess([], 0)],
    "not_done/error": [
        Outcome(State.FAILED),
        State.FAILED,
        Pair(False, "locked"),
        MappingProxyType({"ok": False}),
        SimpleNamespace(result=SimpleNamespace(success=False)),
        b'{"ok": false}',
        subprocess.CompletedProcess([], 1, b"", b"no such file"),
        ValueError("returned, not raised"),
        HTTPStatus.FORBIDDEN,
        {"status": HTTPStatus.FORBIDDEN},
    ],
    "unknown/timeout": [Outcome(State.FAILED, TimeoutError())],
    "unknown/connection": [Outcome(State.FAILED, ConnectionResetError())],
    "unknown/server_error": [Outcome(State.FAILED, RuntimeError("502 Bad Gateway"))],
    "unknown/pending": [Future()],
    "unknown/empty_response": [b"", ()],
    "unknown/unrecognised": [object()],
}


@pytest.mark.parametrize(("value", "expected"), rows(OBJECTS))
def test_object(value, expected):
    assert outcome(decode_result(value)) == expected


@pytest.mark.parametrize(
    ("envelope", "report"),
    [
        (Envelope("done", resource_id=4, revision="r2"), ("done", None, None, "4", "r2")),
        (Envelope("done"), ("done", None, None, None, None)),
        (Envelope("not_done", reason="partial", error="row 3"), ("not_done", "partial", "row 3", None, None)),
        (Envelope("not_done", 4, "r2", reason="no_match"), ("not_done", "no_match", None, "4", "r2")),
        (Envelope("unknown", reason="pending", operation_id="o"), ("unknown", "pending", None, None, None)),
        (Envelope("unknown", error="timed out"), ("unknown", "timeout", "timed out", None, None)),
    ],
)
def test_an_envelope_survives_being_printed(envelope, report):
    assert [decode_result(form) for form in (envelope, str(envelope), repr(envelope))] == [(*report, False)] * 3


def test_a_cursor_gives_its_row_count():
    with closing(sqlite3.connect(":memory:")) as db:
        assert outcome(decode_result(db.execute("create table t (a)"))) == "unknown/unrecognised"
        assert outcome(decode_result(db.execute("insert into t values (1)"))) == "done"
        assert outcome(decode_result(db.execute("delete from t where a = 2"))) == "not_done/no_match"


def test_an_iterator_is_not_used_up():
    items = iter([{"ok": False}])
    assert outcome(decode_result(items)) == "unknown/unrecognised"
    assert list(items) == [{"ok": False}]


def test_properties_are_not_run():
    touched = []

    class Lazy:
        def __init__(self):
            self.id = 4

        @property
        def error(self):
            touched.append("error")

        def __getattr__(self, name):
            touched.append(name)

    assert decode_result(Lazy()).resource_id == "4"
    assert touched == []


def test_an_object_that_raises_is_unrecognised():
    class Closed:
        @property
        def rowcount(self):
            raise RuntimeError

    assert outcome(decode_result(Closed())) == "unknown/unrecognised"


@pytest.mark.full
@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (200, b'{"id": 4}', "done"),
        (204, b"", "done"),
        (200, b"", "unknown/empty_response"),
        (200, b'{"ok": false}', "not_done/error"),
        (202, b"{}", "unknown/pending"),
        (403, b"no", "not_done/error"),
        (502, b"", "unknown/server_error"),
    ],
)
def test_http_responses(status, body, expected):
    import httpx
    import requests
    import urllib3

    from_requests = requests.Response()
    from_requests.status_code, from_requests.raw = status, io.BytesIO(body)
    assert from_requests.content == body
    from_urllib3 = urllib3.HTTPResponse(io.BytesIO(body), status=status)
    for response in (from_requests, httpx.Response(status, content=body), from_urllib3):
        assert outcome(decode_result(response)) == expected


@pytest.mark.full
def test_a_streamed_body_is_left_unread():
    import requests

    response = requests.Response()
    response.status_code, response.raw = 200, io.BytesIO(b"body")
    assert outcome(decode_result(response)) == "done"
    assert response.raw.tell() == 0


@pytest.mark.full
def test_mcp_results_and_pydantic_models():
    import pydantic
    from mcp.types import CallToolResult, TextContent

    class Saved(pydantic.BaseModel):
        success: bool

    def result(text, **more):
        return CallToolResult(content=[TextContent(type="text", text=text)], **more)

    table = {
        "done": [Saved(success=True), result('{"id": 4}')],
        "not_done/error": [Saved(success=False), result("Shelf 4", isError=True), result('{"ok": false}')],
        "unknown/empty_response": [result("")],
    }
    for form in (lambda value: value, repr, str, lambda value: value.model_dump_json()):
        assert [(value, outcome(decode_result(form(value)))) for value, _ in rows(table)] == rows(table)
