"""Reads the content that some instrumentations put on log records, and not on spans.

The content of one model call becomes a span of its own beneath the call's span. So logs and spans may come in either
order, and the join buffers, bounds and merges them as it does any span inside another.
"""

import zlib
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from otel_effects._classify.content import mapping, spoken
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.budget import size_of
from otel_effects._conventions import genai, read_span
from otel_effects._conventions.history import UNREADABLE, HistoryReader
from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import Attributes, Event, Reply, Span, SpanRecord, blank_record, service_of, text_at

_DETAILS = "gen_ai.client.inference.operation.details"
# The older convention has an event for each input message, and then one for each choice.
_CHOICE = "gen_ai.choice"
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_CLAUDE_SCOPE = "com.anthropic.claude_code"
_CLAUDE_REPLY = "assistant_response"
# Its other model calls are those of sub-agents, or make titles and summaries.
_CLAUDE_MAIN_THREAD = ("sdk", "repl_main_thread")
_MAX_PROMPTS = 1_000


def is_content_event(name: str, scope: str) -> bool:
    """Whether log records with this event name are read. Sources ask first, so that other logs cost little."""
    if name in _ROLES or name in (_DETAILS, _CHOICE):
        return True
    return scope.startswith(_CLAUDE_SCOPE) and name.removeprefix("claude_code.") == _CLAUDE_REPLY


class _LoggedSpan(Span):
    is_server = is_client = False

    def __init__(self, event: LogEvent, attributes: Attributes) -> None:
        # One span may log several calls. A record that is sent twice gets the same key, and the join ignores it.
        self.key = event.span_key ^ (zlib.crc32(f"{event.name} {event.time}".encode()) << 16 | 1)
        self.parent_key = event.span_key
        self.start = self.end = event.time
        self.name, self.scope, self.attributes = event.name, event.scope, attributes
        self.resource, self.service = event.resource, service_of(event.resource)
        self.truncated, self.cut_at = event.truncated, event.cut_at

    def failure(self) -> str | None:
        return text_at(self.attributes, "error.type")

    def events(self) -> Sequence[Event]:
        return ()

    def links(self) -> Sequence[int]:
        return ()


class _Messages(list[tuple[int, Mapping[str, Any]]]):
    """Input messages as they arrived, each after its event's time."""

    size_bytes = 0


class LogReader:
    """Not thread-safe. `max_bytes` bounds the input messages that wait for their call's choice."""

    def __init__(self, histories: HistoryReader, max_bytes: int) -> None:
        self._histories = histories
        self._inputs: BoundedMap[int, _Messages] = BoundedMap(max_bytes, weigh=lambda messages: messages.size_bytes)
        # The older convention does not record the tools on offer. Calls with these system prompts have used some.
        self._prompts_with_tools: BoundedMap[int, None] = BoundedMap(_MAX_PROMPTS)

    def read(self, event: LogEvent) -> SpanRecord | None:
        """Return the record that this event completes, if any."""
        if not event.span_key:
            return None
        if event.name in _ROLES:
            self._add_input(event)
            return None
        if event.name == _DETAILS:
            record = self._details(event)
        else:
            record = self._choice(event) if event.name == _CHOICE else _claude_reply(event)
        if record:
            record.from_logs = True
        return record

    def _details(self, event: LogEvent) -> SpanRecord | None:
        attributes = {genai.OPERATION: "chat", **mapping(event.body), **event.attributes}
        record = read_span(_LoggedSpan(event, attributes), self._histories)
        if record.role != "model" or not (record.reply or record.history):
            return None
        if record.truncated:
            record.history = record.history or UNREADABLE
        return record

    def _add_input(self, event: LogEvent) -> None:
        message = _message(event.body, _ROLES[event.name])
        messages = self._inputs.take(event.span_key) or _Messages()
        messages.append((event.time, message))
        messages.size_bytes += size_of([message])
        self._inputs.put(event.span_key, messages)

    def _choice(self, event: LogEvent) -> SpanRecord | None:
        choice = mapping(event.body)
        if choice.get("index") not in (None, 0, "0"):
            return None
        inputs, is_doubtful = _as_sent(self._inputs.take(event.span_key) or _Messages())
        output = _message(choice.get("message"), "assistant")
        output.setdefault("tool_calls", choice.get("tool_calls"))
        attributes = {
            genai.OPERATION: "chat",
            "gen_ai.input.messages": inputs,
            "gen_ai.output.messages": [output],
            "gen_ai.response.finish_reasons": [choice.get("finish_reason")],
        }
        record = read_span(_LoggedSpan(event, attributes), self._histories)
        # With no request, content is off, which leaves only the calls' names and ids, or the first events were lost.
        if is_doubtful or not (record.history and record.history.user_message):
            record.history = record.history._replace(is_cut=True) if record.history else UNREADABLE
        if inputs and inputs[0]["role"] == "system" and (text := inputs[0].get("content")):
            prompt = hash((record.service, str(text)))
            if record.wants_calls:
                self._prompts_with_tools.put(prompt, None)
            elif prompt in self._prompts_with_tools and not (record.history and record.history.ends_with_reply):
                record.definitions = {}
        return record


def _as_sent(arrived: _Messages) -> tuple[list[Mapping[str, Any]], bool]:
    """The messages in the order of their times, and whether a call or a result among them may be there twice.

    OTLP may deliver a request twice, or after a later one. Where each message has a time of its own, that shows the
    repeats. Under a coarse clock a repeat cannot be told from a call that was made again.
    """
    timed = sorted(arrived, key=itemgetter(0))
    by_time = dict(timed)
    if all(message is by_time[time] or message == by_time[time] for time, message in timed):
        return list(by_time.values()), False
    calls = [repr(entry) for entry in timed if entry[1]["role"] == "tool" or entry[1].get("tool_calls")]
    return [message for _, message in timed], len(set(calls)) < len(calls)


def _message(body: Any, role: str) -> dict[str, Any]:
    """An event's body as a message in OpenAI's shape."""
    message = {**mapping(body), "role": role}
    if role == "tool":
        message["tool_call_id"] = message.get("id")
    return message


def _claude_reply(event: LogEvent) -> SpanRecord | None:
    attributes = event.attributes
    text = spoken(attributes.get("response"))
    if text is None or not (text_at(attributes, "query_source") or "sdk").startswith(_CLAUDE_MAIN_THREAD):
        return None
    record = blank_record(_LoggedSpan(event, attributes))
    # The length is that of the whole reply, and the end that was cut off could admit a failure.
    length = str(attributes.get("response_length", 0))
    is_cut = length.isdecimal() and len(length) < 10 and int(length) > len(text.encode("utf-16-le", "replace")) // 2
    record.reply = Reply(None if is_cut else text)
    record.size_bytes += text.__sizeof__()
    return record
