"""What traces show of an agent's tools: their names, their arguments, and the HTTP requests that they made."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from otel_effects._classify.calls import arguments_of
from otel_effects._classify.operations.arguments import kind_of
from otel_effects._classify.results import parse_loosely
from otel_effects._classify.tools import tool_profile
from otel_effects._commands.init.endpoints import PARAMETER, Endpoint, add_variable, variable_name
from otel_effects._commands.init.shapes import Shape
from otel_effects._commands.shared.inputs import Inputs
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.settings import Settings
from otel_effects._config.placeholders import texts_in
from otel_effects._conventions import read_span
from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import Span, ToolCallRecord
from otel_effects._model.verdict import Verdict

_MAX_TOOLS = 500
_MAX_ARGUMENTS = 50
_MAX_SPANS = 50_000
_MAX_ROUTES = 20
# Words in any usual style, or a version.
_PLAIN_SEGMENT = re.compile(r"(?:[a-z_.:-]{0,30}(?:[A-Z][a-z]{2,15}){0,3})|v\d[\w.]{0,7}")


@dataclass
class SeenTool:
    writes: bool = False
    # Nothing says whether it writes.
    is_opaque: bool = False
    is_general: bool = False
    arguments: dict[str, None] = field(default_factory=dict)
    always_given: set[str] | None = None
    result: Shape = field(default_factory=Shape)
    # The method, the service and the path of each request, with its arguments as parameters.
    requests: Counter[tuple[str, str, str]] = field(default_factory=Counter)


class SeenTools:
    def __init__(self, paths: Sequence[str], settings: Settings, *, skip_bad: bool) -> None:
        self.tools: dict[str, SeenTool] = {}
        self.variables: dict[str, str] = {}
        # The attributes that a ledger has kept and that name a record, such as `customer.id`.
        self.kept_ids: set[str] = set()
        # A request's span and its tool's span may come in either order.
        self._calls: BoundedMap[int, ToolCallRecord] = BoundedMap(_MAX_SPANS)
        self._requests: BoundedMap[int, list[str]] = BoundedMap(_MAX_SPANS)
        inputs = Inputs(paths, settings, skip_bad=skip_bad, progress=None, on_request=self._note_spans)
        for verdict in inputs.verdicts():
            self._note_turn(verdict, settings)
        self.has_ledger = inputs.has_ledger
        self.why_none = None if self.tools else inputs.why_no_turn()

    def _tool(self, name: str) -> SeenTool:
        if len(self.tools) < _MAX_TOOLS:
            self.tools.setdefault(name, SeenTool())
        return self.tools.get(name, SeenTool())

    def _note_turn(self, verdict: Verdict, settings: Settings) -> None:
        turn = verdict.turn
        if len(self.kept_ids) < _MAX_ARGUMENTS:
            self.kept_ids.update(name for name in turn.kept or () if kind_of(name).role == "id")
        for name in turn.known_tools:
            declared = settings.declared(name) or (tool_profile(name, (turn.descriptions or {}).get(name)).purpose,)
            self._tool(name).writes |= declared[0] == "write"
        for call in (call for call in turn.calls if not call.harness):
            tool = self._tool(call.tool)
            tool.writes |= call.purpose == "write"
            tool.is_opaque |= call.purpose == "opaque"
            tool.is_general |= bool(call.steps)
            if call.arguments:
                self._note_arguments(tool, call.arguments)
            if call.report.status == "done" and call.result and not tool.result.fields:
                tool.result = Shape.of_value(parse_loosely(call.result))

    def _note_arguments(self, tool: SeenTool, arguments: Mapping[str, Any]) -> None:
        if len(tool.arguments) < _MAX_ARGUMENTS:
            tool.arguments |= dict.fromkeys(list(arguments)[:_MAX_ARGUMENTS])
        given = {name for name, value in arguments.items() if value is not None}
        tool.always_given = given if tool.always_given is None else tool.always_given & given

    def _note_spans(self, request: Sequence[Span | LogEvent]) -> None:
        for span in (item for item in request if not isinstance(item, LogEvent)):
            try:
                record = read_span(span)
            except Exception:  # the engine counts it
                continue
            key = record.key if record.tool_call else record.parent_key
            if record.tool_call:
                self._calls.put(key, record.tool_call)
            elif record.client_call and " http" in record.client_call.target:
                self._requests.put(key, [*self._requests.get(key, [])[:_MAX_ROUTES], record.client_call.target])
            if call := self._calls.get(key):
                for target in self._requests.take(key) or ():
                    self._note_request(call, target)

    def _note_request(self, call: ToolCallRecord, target: str) -> None:
        arguments, tool = arguments_of(call) or {}, self._tool(call.name)
        self._note_arguments(tool, arguments)
        names = {str(value): name for name, value in reversed([*arguments.items()]) if type(value) in (str, int)}
        method, _, url = target.partition(" ")
        try:
            parts = urlsplit(url)
        except ValueError:
            return
        segments = [f"{{{names[unquote(each)]}}}" if unquote(each) in names else each for each in parts.path.split("/")]
        if not set(texts_in(arguments)).isdisjoint(map(unquote, filter(None, segments))):
            return  # a part of an argument, which other calls would not share
        request = method, f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}", "/".join(segments)
        if request in tool.requests or len(tool.requests) < _MAX_ROUTES:
            tool.requests[request] += 1

    def endpoints(self) -> Iterator[list[Endpoint]]:
        """For each service, the endpoints of the tools that always made the same request."""
        services: dict[str, list[Endpoint]] = {}
        for name, tool in self.tools.items():
            own = [request for request in tool.requests if (request[0] != "GET") == tool.writes]
            if len(own) != 1 or _has_literal_id(own[0][2]):
                continue
            method, service, path = own[0]
            sent = {argument: True for argument in tool.arguments if argument not in PARAMETER.findall(path)}
            body = Shape({"properties": sent, "required": sorted(tool.always_given or ())})
            endpoint = Endpoint(name, method, path, self._base(service), {}, (), body, tool.result, {})
            services.setdefault(service, []).append(endpoint)
        return iter(services.values())

    def _base(self, service: str) -> str:
        labels = [label for label in (urlsplit(service).hostname or "").split(".") if label not in ("api", "www")]
        name = f"{variable_name(*labels[:1]) or 'API'}_URL"
        return add_variable(self.variables, name, f"the service's base URL, such as {service}")


def _has_literal_id(path: str) -> bool:
    """Whether a segment may be an id or a key that no argument gave. It would be wrong for other calls, or a secret."""
    fixed = PARAMETER.sub("", path).split("/")
    return not all(map(_PLAIN_SEGMENT.fullmatch, fixed))
