"""A connection to an MCP server through the official SDK, on a thread of its own, for callers that block."""

from __future__ import annotations

import asyncio
import logging
import os
import re
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar

from otel_effects._classify.actions.sightings import SAYS_NOT_FOUND
from otel_effects._classify.content import as_text, loaded
from otel_effects._classify.lexicon.words import singular, split_words, word_set
from otel_effects._classify.results.errors import says_never_sent
from otel_effects._classify.tools import tool_profile
from otel_effects._common import lifecycle
from otel_effects._common.tracing import untraced
from otel_effects._instrument.probing.compare import NOT_FOUND
from otel_effects._instrument.probing.read_results import is_only_an_error
from otel_effects._instrument.probing.spec import BlindError
from otel_effects._prober.call_values import noun_of

T = TypeVar("T")

_THREAD = "otel-effects-mcp"
_MAX_PAGES = 100
_MAX_ERROR_LENGTH = 1_000
_PLAIN_WORDS = word_set("error http 404 not found record resource object item")
# The Python SDK puts this before whatever a tool raises.
_SDK_OPENING = "Error executing tool"
_ABOUT_THE_SESSION = re.compile(r"(?i)session[ _-]?id|(?:invalid|unknown|expired) session|session (?:not|expired)")
_METHOD_NOT_FOUND = -32601
_START_SECONDS = 60.0
_CLOSE_SECONDS = 3.0
# These log a request's URL, which may hold a secret, or the errors that a probe's reading already reports.
_LOGGERS = ("httpx2", "mcp.client.streamable_http", "mcp.client.stdio")


class _ToolError(Exception):
    """The server answered with an error. Its text may hold users' values."""


class _ProtocolError(_ToolError):
    """A JSON-RPC error, or an HTTP one as the SDK words it. The call may not have reached the tool."""

    def __init__(self, text: str, code: int) -> None:
        super().__init__(text)
        self.code = code


class McpAddress(NamedTuple):
    url: str | None = None
    headers: tuple[tuple[str, str], ...] = ()
    command: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    folder: str | None = None


class McpTool(NamedTuple):
    name: str
    description: str | None
    read_only: bool | None
    input_schema: Mapping[str, Any]
    output_schema: Mapping[str, Any]

    @property
    def only_reads(self) -> bool:
        """By its hint, or by a name that plainly reads: false is also what many servers send for every tool."""
        profile = tool_profile(self.name, self.description)
        return bool(self.read_only) or (profile.purpose == "read" and (profile.is_sure or profile.act.looks))


class McpServer:
    """Connects at the first call, and again after the connection is lost."""

    def __init__(self, address: McpAddress) -> None:
        if not find_spec("mcp_types"):
            raise ValueError(
                "this needs version 2 of the MCP SDK, on Python 3.11 or later: install the extra named mcp"
            )
        self._address = address
        self._reset()
        lifecycle.after_fork(self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._session: _Session | None = None

    def tools(self, timeout: float) -> Mapping[str, McpTool]:
        return self._run(lambda session: session.tools(), timeout)

    def read(self, tool: str, arguments: dict[str, Any], timeout: float, *, is_declared: bool) -> Any:
        """Call a tool that only reads, and return the record in its answer."""
        listed = self._run(lambda session: session.tool(tool), timeout)
        if listed is None:
            raise BlindError("forbidden", f"the MCP server has no tool {tool}")
        if not (is_declared or listed.only_reads):
            raise BlindError("forbidden", f"{tool} may write; if it only reads, list it under reads")
        try:
            return _state_of(self._run(lambda session: session.call(tool, arguments), timeout))
        except _ToolError as error:
            if _says_absent(error, tool, arguments):
                return NOT_FOUND
            raise BlindError("read_failed", "the tool's answer was an error") from None

    def close(self) -> None:
        with self._lock:
            session, self._session = self._session, None
        if session is not None:
            session.close()

    def _run(self, work: Callable[[_Session], Coroutine[Any, Any, T]], timeout: float) -> T:
        with self._lock:
            if self._session is None or self._session.is_over:
                self._session = _Session(self._address)
            session = self._session
        answer = asyncio.run_coroutine_threadsafe(work(session), session.loop)
        try:
            return answer.result(timeout)
        finally:
            answer.cancel()


class _Session:
    """One connection, and the thread whose loop holds it open. The SDK wants one task to open and close it."""

    def __init__(self, address: McpAddress) -> None:
        self.is_over = False
        self.loop = asyncio.new_event_loop()
        self._connected: asyncio.Future[tuple[Any, dict[str, McpTool]]] = self.loop.create_future()
        self._closing = asyncio.Event()
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(_is_of_another_thread)
        self._thread = threading.Thread(target=self._serve, args=(address,), name=_THREAD, daemon=True)
        self._thread.start()

    async def tools(self) -> dict[str, McpTool]:
        return (await asyncio.shield(self._connected))[1]

    async def tool(self, name: str) -> McpTool | None:
        client, tools = await asyncio.shield(self._connected)
        if name not in tools:  # the server may have gained it since
            with suppress(_ProtocolError), self._asking():
                tools.update(await _listed_tools(client))
        return tools.get(name)

    async def call(self, tool: str, arguments: dict[str, Any]) -> Any:
        client, _ = await asyncio.shield(self._connected)
        with self._asking():
            return await client.call_tool(tool, arguments)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """Raise the server's error as a `_ProtocolError`. Any other failure ends the session."""
        try:
            yield
        except Exception as error:
            from mcp import ConnectionClosedError, MCPError, RequestTimeoutError, SessionNotFoundError

            is_lost = isinstance(error, ConnectionClosedError | RequestTimeoutError | SessionNotFoundError)
            if is_lost or not isinstance(error, MCPError):
                self._end()
                raise
            # A server should answer 404 to a session that it has forgotten, but some answer 400.
            if _ABOUT_THE_SESSION.search(str(error)):
                self._end()
            raise _ProtocolError(str(error), error.code) from None

    def close(self) -> None:
        with suppress(RuntimeError):  # its loop has closed
            self.loop.call_soon_threadsafe(self._end)
        self._thread.join(_CLOSE_SECONDS)

    def _end(self) -> None:
        self.is_over = True
        self._closing.set()

    def _serve(self, address: McpAddress) -> None:
        with untraced():
            self.loop.run_until_complete(self._hold(address))
        self.loop.close()

    async def _hold(self, address: McpAddress) -> None:
        try:
            async with _client(address) as client:
                self._connected.set_result((client, await _listed_tools(client)))
                await self._closing.wait()
        except Exception as error:
            if not self._connected.done():
                self._connected.set_exception(BlindError("read_failed", f"no MCP connection ({_cause(error)})"))
                self._connected.exception()  # or asyncio would log that nobody had asked for it
        self.is_over = True
        if waiting := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(waiting, timeout=_CLOSE_SECONDS)


def _is_of_another_thread(record: logging.LogRecord) -> bool:
    return record.threadName != _THREAD


def _cause(error: BaseException) -> str:
    inner: Sequence[BaseException] = getattr(error, "exceptions", ())
    return _cause(inner[0]) if inner else type(error).__name__


@asynccontextmanager
async def _client(address: McpAddress) -> AsyncIterator[Any]:
    import httpx2
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    async with AsyncExitStack() as stack:
        if address.url:
            http = httpx2.AsyncClient(headers=dict(address.headers), timeout=httpx2.Timeout(_START_SECONDS, read=None))
            transport = streamable_http_client(address.url, http_client=await stack.enter_async_context(http))
        else:
            program, *words = address.command
            server = StdioServerParameters(command=program, args=words, env=dict(address.env), cwd=address.folder)
            # A server's own log may show the secrets that it was given.
            transport = stdio_client(server, stack.enter_context(open(os.devnull, "w")))  # noqa: SIM115
        client = Client(transport, read_timeout_seconds=_START_SECONDS, cache=None, validate_tool_results=False)
        yield await stack.enter_async_context(client)


async def _listed_tools(client: Any) -> dict[str, McpTool]:
    tools: dict[str, McpTool] = {}
    # An empty cursor is a cursor too. A server that means "no more" by it starts again, and so repeats one.
    cursor, asked = None, set[str | None]()
    while cursor not in asked and len(asked) < _MAX_PAGES:
        asked.add(cursor)
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            hint = tool.annotations.read_only_hint if tool.annotations else None
            tools[tool.name] = McpTool(tool.name, tool.description, hint, tool.input_schema, tool.output_schema or {})
        cursor = page.next_cursor
    return tools


def _state_of(result: Any) -> Any:
    holders = (block.resource if block.type == "resource" else block for block in result.content)
    texts = [holder.text for holder in holders if hasattr(holder, "text")]
    state = result.structured_content
    if state is None:
        records = [None if text == "null" else _parsed(text) for text in texts]
        state = records[0] if len(records) == 1 else records
        if not records and not result.is_error:
            raise BlindError("unreadable", "the tool's answer was empty")
    else:
        if isinstance(state, dict) and list(state) == ["result"]:  # the SDKs wrap so whatever is not an object
            state = state["result"]
        state = _parsed(state) if isinstance(state, str) else state
    if not (result.is_error or is_only_an_error(state)):
        return state
    raise _ToolError(" ".join(texts) or as_text(state))


def _says_absent(error: _ToolError, tool: str, arguments: Mapping[str, Any]) -> bool:
    """Whether what was not found is the record, and not a host, a table, a session or the tool itself."""
    text = str(error)[:_MAX_ERROR_LENGTH].removeprefix(_SDK_OPENING).replace(tool, "")
    if not (found := SAYS_NOT_FOUND.search(text)) or says_never_sent(text):
        return False
    words = set(map(singular, split_words(text)))
    plain = {*_PLAIN_WORDS, *split_words(found.group())}
    given = set(split_words(" ".join(map(str, arguments.values()))[:_MAX_ERROR_LENGTH])) - plain - {"tool"}
    names_the_record = noun_of(tool) in words or not words.isdisjoint(given)
    # Only the tool's own "not found" needs no subject. A gateway's 404 has the same words.
    if isinstance(error, _ProtocolError):
        return names_the_record and error.code != _METHOD_NOT_FOUND
    return names_the_record or words <= plain


def _parsed(text: str) -> Any:
    parsed = loaded(text)
    return {"text": text} if parsed is None else parsed
