"""Notices the set-ups that measure nothing without failing: no turn is found, or a tool's name is wrong."""

import difflib
import math
import time
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from otel_effects._classify.tools import tool_profile
from otel_effects._common import lifecycle
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.settings import NamePatterns, Settings
from otel_effects._common.terminal import printable
from otel_effects._conventions import content_switches
from otel_effects._model.evidence import Turn
from otel_effects._model.span import SpanRecord
from otel_effects._model.vocabulary import SetupProblem

# Long enough for a first turn to end, and short enough to be seen while someone is still watching the log.
WAIT_SECONDS = 45.0
_MAX_TOOLS = 2_000
_NEAR = 0.85
_MAX_SERVICES = 20
_MAX_TRACES = 1_000
_MAX_SCOPES = 3
_MAX_NAME_LENGTH = 100

_Kind = Literal["unrecognised", "no_content", "no_tools", "tool"]

_FIXES: dict[_Kind, str] = {
    "unrecognised": (
        "Spans from {scopes} follow a convention that is not known. Use an instrumentation that is, or put each turn "
        "in `with otel_effects.turn() as t`, end it with t.claim(reply), and put @effect on the write tools."
    ),
    "no_content": (
        "The model calls have no messages, so a turn cannot be told from any other call. To capture content: "
        "{switches}. If it is on log events, they must reach otel-effects too: set an SDK LoggerProvider and call "
        "otel_effects.install(), or give the logs to serve or check."
    ),
    "no_tools": (
        "No model call both had tools and gave a final reply. That is right for a service that only summarises or "
        "classifies. For an agent, put each turn in `with otel_effects.turn() as t`, and end it with t.claim(reply)."
    ),
    "tool": (
        "Tool calls ran with no agent's span above them. Trace the model calls too, or put each turn in "
        "`with otel_effects.turn() as t`, and end it with t.claim(reply)."
    ),
}
_UNSURE = (
    "A turn has a span from {} whose attributes suggest a model or tool call, in a convention that is not known. So a "
    "claim with no call is unknown there. Trace the tools in a known convention, or rename the attributes."
)


class Problem(NamedTuple):
    kind: SetupProblem
    service: str
    # What tells it from other problems of its kind, from a bounded set.
    topic: str
    message: str


class _Service:
    """What has been seen of a service, until it has a turn."""

    def __init__(self, now: float) -> None:
        self.since = now
        self.has_turn = self.has_loop_under_way = False
        self.kinds: set[_Kind] = set()
        self.conventions: set[str] = set()
        self.scopes: set[str] = set()

    def advice(self) -> str:
        kind = next(kind for kind in _FIXES if kind in self.kinds)
        switches = "; ".join(switch for _, switch in content_switches(sorted(self.conventions)))
        return _FIXES[kind].format(scopes=", ".join(sorted(self.scopes)), switches=switches)


class SetupCheck:
    def __init__(self, settings: Settings) -> None:
        self._created = time.monotonic()
        # The scope of each recent trace's span that could not be read, and the services whose turns that left unsure.
        self._unread_scopes: BoundedMap[int, str] = BoundedMap(_MAX_TRACES)
        self._unsure: dict[str, str] = {}
        self._services: dict[str, _Service] = {}
        # The names and globs that no tool has matched yet, each with the setting that it is from and its matcher.
        self._unmatched: dict[str, tuple[str, NamePatterns]] = {}
        self._expected: set[str] = set()
        self._tools: BoundedMap[str, None] = BoundedMap(_MAX_TOOLS)
        self._messages: dict[str, str] = {}
        self._first_tool: tuple[float, str] | None = None
        # What began by this time has had all the time that it gets.
        self._started_by = -math.inf
        self._expect("writes", settings.writes.exact)
        self._expect("critical", settings.critical.exact)
        self._expect("probes", settings.probed)
        # A drafted file has probes for tools that are seldom called, so only a likely misspelling is a problem.
        self._in_file = set(settings.probed)
        self._misspelt: set[str] = set()

    def is_matched(self, pattern: str) -> bool:
        """Whether a tool that has been called or offered fits this name or glob of the settings."""
        return pattern not in self._unmatched

    def _expect(self, setting: str, patterns: Iterable[str]) -> None:
        for pattern in set(patterns) - self._expected:
            self._expected.add(pattern)
            names = NamePatterns(setting, [pattern])
            if not any(map(names.match, self._tools)):
                self._unmatched[pattern] = setting, names

    def note_span(self, record: SpanRecord, now: float) -> None:
        is_call = record.tool_call or record.effect
        if not (is_call or record.role == "model" or record.unrecognised or record.definitions):
            return
        for tool in _tools_of(record):
            if tool not in self._tools:
                self._note_tool(tool, record.service, now)
        scope = ""
        if record.unrecognised:
            scope = printable(record.scope or "a tracer with no name", _MAX_NAME_LENGTH)
            self._unread_scopes.put(record.key >> 64, scope)
        service = self._services.get(record.service) or self._admit(record.service, now)
        if service is None or service.has_turn:
            return
        if record.unrecognised:
            service.kinds.add("unrecognised")
            if len(service.scopes) < _MAX_SCOPES:
                service.scopes.add(scope)
        elif record.role == "model":
            self._note_model(service, record)
        else:
            service.kinds.add("tool")

    def note_turn(self, turn: Turn, now: float) -> None:
        if turn.is_turn and (service := self._services.get(turn.service) or self._admit(turn.service, now)):
            service.has_turn = True
            if turn.wholeness == "unproven" and turn.trace_id in self._unread_scopes:
                self._unsure.setdefault(turn.service, self._unread_scopes[turn.trace_id])

    def problems(self, now: float, *, is_last_chance: bool = False, has_open_turn: bool = False) -> list[Problem]:
        """What is wrong at present. With `is_last_chance` nothing is given more time."""
        if is_last_chance:
            self._started_by = now
        started_by = max(self._started_by, now - WAIT_SECONDS)
        found = [
            Problem("no_turns", name, name, f"Model or tool spans were seen, but no turn. {service.advice()}")
            for name, service in self._services.items()
            if service.kinds and service.since <= started_by and not (service.has_turn or has_open_turn)
            if service.since <= self._started_by or not service.has_loop_under_way
        ]
        found += [Problem("unknown_spans", name, name, _UNSURE.format(scope)) for name, scope in self._unsure.items()]
        if self._first_tool and self._first_tool[0] <= started_by:
            service = self._first_tool[1]
            self._expect(
                "probes", [name for name, when in lifecycle.probed_names.copy().items() if when >= self._created]
            )
            for tool in lifecycle.decorated_tools.difference(self._tools) if self._unmatched else ():
                self._note_tool(tool, service, now)
            found += [
                Problem("unmatched_name", service, name, self._on_name(name))
                for name in sorted(self._unmatched)
                if name in self._misspelt or name not in self._in_file
            ]
        return found

    def advice_on_no_turn(self) -> str | None:
        """What to do about the first service that has model or tool spans and no turn, if there is one."""
        return next((one.advice() for one in self._services.values() if one.kinds and not one.has_turn), None)

    def _admit(self, name: str, now: float) -> _Service | None:
        return self._services.setdefault(name, _Service(now)) if len(self._services) < _MAX_SERVICES else None

    def _note_model(self, service: _Service, model: SpanRecord) -> None:
        if model.history or model.reply:
            service.kinds.add("no_tools")
            service.kinds.discard("no_content")  # the span that a log event belongs to has none
            service.has_loop_under_way |= bool(model.history and model.history.current_calls and model.wants_calls)
        elif "no_tools" not in service.kinds:
            service.kinds.add("no_content")
            service.conventions.update(filter(None, [model.convention]))

    def _note_tool(self, tool: str, service: str, now: float) -> None:
        self._tools.put(tool, None)
        self._first_tool = self._first_tool or (now, service)
        for pattern in [pattern for pattern, (_, names) in self._unmatched.items() if names.match(tool)]:
            del self._unmatched[pattern]
        if (unused := self._in_file & self._unmatched.keys()) and tool not in self._in_file:
            near = difflib.get_close_matches(tool, unused, 1, _NEAR) if tool_profile(tool).purpose != "read" else []
            self._misspelt.update(near, (name for name in unused if tool.endswith(name)))

    def _on_name(self, pattern: str) -> str:
        if pattern in self._messages:
            return self._messages[pattern]
        tools = {tool.lower(): tool for tool in self._tools}
        nearest = tools[difflib.get_close_matches(pattern.lower(), tools, n=1, cutoff=0)[0]]
        message = self._messages[pattern] = (
            f"{pattern!r} in {self._unmatched[pattern][0]} matches no tool that has been called or offered so far. "
            f"The nearest is {printable(nearest, _MAX_NAME_LENGTH)!r}."
        )
        return message


def _tools_of(record: SpanRecord) -> Iterator[str]:
    yield from record.tool_names
    yield from record.definitions or ()
    if record.reply:
        yield from (call.name for call in record.reply.requested_calls)
