"""A probe's MCP connection against a server that sends exactly what a test says, in each era of the protocol."""

import json
from contextlib import closing, suppress

import mcp
import pytest

from otel_effects._instrument.probing.compare import NOT_FOUND
from otel_effects._instrument.probing.spec import BlindError
from otel_effects._prober.mcp_server import McpAddress, McpServer
from tests.probes.serving import serving

STATELESS, WITH_SESSIONS = "2026-07-28", "2025-11-25"
JSON = {"Content-Type": "application/json"}
ISSUE = {"number": 7, "title": "Help"}
BLIND = "blind"


def text(words):
    return {"type": "text", "text": words}


def result(*blocks, **more):
    return 200, {"result": {"resultType": "complete", "content": list(blocks), **more}}


def error(code, message, status=200):
    return status, {"error": {"code": code, "message": message}}


class Wire:
    """`pages` maps a cursor to its tools and the next cursor. `reply` is the status and body for a tool's call."""

    def __init__(self, version):
        self.version, self.sessions, self.ended = version, 0, []
        self.pages = {None: (["get_issue"], None)}
        self.reply = result(text(json.dumps(ISSUE)))

    def answer(self, request):
        if request.command != "POST":
            self.ended += [request.headers["Mcp-Session-Id"]] if request.command == "DELETE" else []
            return 405, b"", {}
        message = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        if "id" not in message:
            return 202, b"", {}
        status, body = self._reply_to(message["method"], message.get("params", {}))
        if isinstance(body, bytes):
            return status, body, {}
        session = {"Mcp-Session-Id": str(self.sessions)} if self.sessions else {}
        return status, {"jsonrpc": "2.0", "id": message["id"], **body}, JSON | session

    def _reply_to(self, method, params):
        common = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private", "capabilities": {"tools": {}}}
        if method == "server/discover" and self.version == STATELESS:
            return 200, {"result": {"supportedVersions": [STATELESS], **common}}
        if method == "initialize":
            self.sessions += 1
            about = {"protocolVersion": self.version, "serverInfo": {"name": "wire", "version": "1"}}
            return 200, {"result": about | common}
        if method == "tools/list":
            names, cursor = self.pages[params.get("cursor")]
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
            return 200, {"result": {"tools": tools, **({} if cursor is None else {"nextCursor": cursor}), **common}}
        return self.reply if method == "tools/call" else error(-32601, "Method not found")


@pytest.fixture(params=[STATELESS, WITH_SESSIONS])
def wire(request, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    wire = Wire(request.param)
    with serving(wire.answer) as url, closing(McpServer(McpAddress(url))) as wire.client:
        yield wire


def read(wire, tool="get_issue"):
    try:
        return wire.client.read(tool, {"number": 7}, 30, is_declared=False)
    except BlindError:
        return BLIND


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (result(text("Not found"), isError=True), NOT_FOUND),
        (result(text("Error executing tool get_issue: 404 Not Found"), isError=True), NOT_FOUND),
        (error(-32602, "Issue 7 not found"), NOT_FOUND),
        (error(-32602, "Tool get_issue not found"), BLIND),
        (result(text("Tool 'get_issue' not found"), isError=True), BLIND),
        (error(-32601, "Not Found"), BLIND),
        (error(-32602, "Resource not found"), BLIND),
    ],
)
def test_only_an_error_about_the_record_is_its_absence(wire, reply, expected):
    wire.reply = reply
    assert read(wire) is expected


@pytest.mark.parametrize("wire", [STATELESS], indirect=True)
def test_a_gateway_s_404_is_not_the_record_s(wire):
    wire.reply = 404, b"no route"
    assert read(wire) == BLIND


@pytest.mark.parametrize("reply", [error(-32601, "Method not found"), error(-32602, "Tool get_method not found")])
def test_an_error_does_not_name_the_record_by_a_chance_word(wire, reply):
    wire.pages, wire.reply = {None: (["get_method"], None)}, reply
    with pytest.raises(BlindError):
        wire.client.read("get_method", {"title": "This tool is not working"}, 30, is_declared=False)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (result(text("Here it is"), structuredContent=ISSUE), ISSUE),
        (result({"type": "resource", "resource": {"uri": "issue://7", "text": json.dumps(ISSUE)}}), ISSUE),
        (result({"type": "resource", "resource": {"uri": "issue://7", "blob": "AAAA"}}), BLIND),
        (result({"type": "resource_link", "uri": "issue://7", "name": "7"}), BLIND),
        (result(), BLIND),
    ],
)
def test_the_record_is_found_in_each_kind_of_content_that_can_hold_it(wire, reply, expected):
    wire.reply = reply
    assert read(wire) == expected


@pytest.mark.parametrize("wire", [STATELESS], indirect=True)
@pytest.mark.parametrize(("value", "expected"), [([], []), ([ISSUE], [ISSUE]), ("hello", {"text": "hello"})])
def test_structured_content_need_not_be_an_object(wire, value, expected):
    wire.reply = result(structuredContent=value)
    assert read(wire) == expected


def test_an_empty_cursor_leads_to_a_page_and_a_repeated_one_ends_the_list(wire):
    wire.pages = {None: (["get_issue"], ""), "": (["list_issues"], "c"), "c": (["get_user"], "")}
    assert list(wire.client.tools(30)) == ["get_issue", "list_issues", "get_user"]


def test_a_tool_that_the_server_gains_is_found(wire):
    assert read(wire, "get_ticket") == BLIND
    wire.pages = {None: (["get_ticket"], None)}
    assert read(wire, "get_ticket") == ISSUE


@pytest.mark.parametrize("wire", [WITH_SESSIONS], indirect=True)
@pytest.mark.parametrize("refusal", [(404, b""), error(-32000, "Bad Request: unknown session ID", 400)])
def test_a_session_that_the_server_has_lost_is_replaced(wire, refusal):
    working, wire.reply = wire.reply, refusal
    with suppress(mcp.SessionNotFoundError):
        assert read(wire) == BLIND
    wire.reply = working
    assert (read(wire), wire.sessions) == (ISSUE, 2)


@pytest.mark.parametrize("wire", [WITH_SESSIONS], indirect=True)
def test_closing_ends_the_session(wire, monkeypatch):
    monkeypatch.setattr("http.server.BaseHTTPRequestHandler.do_DELETE", lambda self: self.respond(), raising=False)
    assert read(wire) == ISSUE
    wire.client.close()
    assert wire.ended == ["1"]
