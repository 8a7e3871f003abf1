"""Tells the spans and log records that may hold an agent's content from the application's own."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._conventions import AGENT_MARKERS, BARE_NAMES
from otel_effects._conventions.log_events import is_content_event
from otel_effects._conventions.unrecognised import has_agent_keys
from otel_effects._model import names

MAX_TRACES = 100_000
EVENT_NAME = "event.name"
# The join reads a span only if it has a marker, but any attribute under these may hold content.
_PREFIXES = ("gen_ai.", f"{names.CLAIM}.", f"{names.EFFECT}.")
# These prove no call, so `has_agent_keys` leaves them out, but they are where any convention puts a run's text.
_TEXT_KEY = re.compile(
    r"(?:prompt|completion|input|output)s?(?:$|[._](?:value|text|content|\d))|messages(?:$|\.\d)", re.IGNORECASE
)


class AgentTraces:
    """The traces in which an agent has been seen.

    A request that a tool makes holds the model's arguments, and nothing on its span says so. It ends before the tool's
    span, but after the model call that asked for it, so the trace is known by then.
    """

    def __init__(self) -> None:
        self._traces: BoundedMap[int, bool] = BoundedMap(MAX_TRACES)

    def note(self, spans: Iterable[ReadableSpan]) -> None:
        for span in spans:
            if self.includes(span) or _is_agent_span(span):
                # Not `put`, which removes the key for a moment in which another thread may be exporting.
                self._traces[_trace_of(span)] = True
                self._traces.move_to_end(_trace_of(span))
                self._traces.trim()

    def includes(self, span: ReadableSpan) -> bool:
        return _trace_of(span) in self._traces


def is_agent_record(record: Any, scope: str, withheld: Collection[str]) -> bool:
    """Whether a log record is a model's or a tool's event, given the keys that the filter would withhold.

    The keys that pass do not count, since an application may put a conversation's id on all its logs.
    """
    if scope == names.SCOPE:  # `FindingEvents` has its own opt-in for content
        return False
    name = str(getattr(record, "event_name", None) or (record.attributes or {}).get(EVENT_NAME) or "")
    keys = [name, *withheld]
    # An ordinary log line may well have a field called `input`, so such keys count only on a named event.
    return is_content_event(name, scope) or _speak_of_an_agent(keys) or (bool(name) and any(map(_is_text_key, keys)))


def _is_agent_span(span: ReadableSpan) -> bool:
    keys = [*(span.attributes or ())]
    for event in span.events:
        keys += event.name, *(event.attributes or ())
    for link in span.links:
        keys += link.attributes or ()
    return span.name in BARE_NAMES or _speak_of_an_agent(keys) or any(map(_is_text_key, keys))


@lru_cache(4096)
def _is_text_key(key: str) -> bool:
    return _TEXT_KEY.search(key) is not None


def _speak_of_an_agent(keys: Collection[str]) -> bool:
    return not AGENT_MARKERS.isdisjoint(keys) or any(key.startswith(_PREFIXES) for key in keys) or has_agent_keys(keys)


def _trace_of(span: ReadableSpan) -> int:
    return span.context.trace_id if span.context else 0
