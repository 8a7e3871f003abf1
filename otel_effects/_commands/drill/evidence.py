"""Reads what a run left on disk: the interceptor's journal, and the spans, which are judged as `check` would."""

import json
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from otel_effects._commands.drill.fingerprint import digest
from otel_effects._commands.drill.protocol import JOURNAL_FILE, PREFIX, SPANS_FILE
from otel_effects._commands.shared.trace_judge import TraceJudge
from otel_effects._common.settings import Settings
from otel_effects._conventions import read_span
from otel_effects._model.evidence import Call, CallResult
from otel_effects._model.span import Attributes, Span, SpanRecord, text_at
from otel_effects._model.verdict import Verdict
from otel_effects._otlp import OtlpError
from otel_effects._otlp.from_json import spans_from_json

JournalEntry = Mapping[str, Any]

_CUT_OFF = CallResult("unknown", "cancelled", "the process ended during the call")
_INPUT_TOKENS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT_TOKENS = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_MODELS = ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name")
_PROMPTS = ("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "ai.prompt")

# By span key.
_Records = Mapping[int, SpanRecord]


class HarnessEvent(NamedTuple):
    """A span event from one of the calls in `otel_effects.drill`."""

    name: str
    time: int
    fields: Mapping[str, Any]


class MeteredCall(NamedTuple):
    """A call that counts toward cost. Kind `usage` is a token count on a non-model span, such as an agent's."""

    kind: Literal["model", "tool", "usage"]
    name: str | None
    start: int
    end: int
    # Input and output tokens. None if they were not recorded.
    tokens: tuple[int, int] | None = None
    # A digest of the prompt, if it was recorded.
    prompt: str | None = None


class ObservedWrite(NamedTuple):
    """A write made in a run. `call.report` is the tool's real result, even if the injected timeout hid it."""

    call: Call
    # False for a write that shows only on spans.
    intercepted: bool = True
    # Made by `@act`, which handles a timeout in the harness's place.
    acting: bool = False


class InjectedFault(NamedTuple):
    write: ObservedWrite
    response: str
    time: int
    # None if the harness gave up, or died, before the timeout was raised.
    raised: int | None


class RunEvidence(NamedTuple):
    writes: Sequence[ObservedWrite]
    injection: InjectedFault | None
    blocked: Sequence[JournalEntry]
    # The answers that `drill.ask()` gave.
    answers: Sequence[JournalEntry]
    events: Sequence[HarnessEvent]
    calls: Sequence[MeteredCall]
    verdicts: Sequence[Verdict]
    # How many lines of the journal and the span file could not be read.
    damaged: int

    def models(self, before: float = math.inf) -> set[str]:
        return {call.name for call in self.calls if call.kind != "tool" and call.name and call.end < before}

    def reported(self, *names: str, since: int = 0) -> list[HarnessEvent]:
        return [event for event in self.events if event.name in names and event.time >= since]


def read_evidence(folder: Path) -> RunEvidence:
    journal = list(_lines(folder / JOURNAL_FILE))
    entries: dict[str, list[JournalEntry]] = {}
    for entry in filter(None, journal):
        entries.setdefault(entry.get("kind"), []).append(entry)
    damaged = journal.count(None)
    spans: list[Span] = []
    events: list[HarnessEvent] = []
    for request in _lines(folder / SPANS_FILE):
        try:
            [span] = spans_from_json(request)
        except (OtlpError, ValueError):
            damaged += 1
        else:
            spans.append(span)
            events += _events(span, request)

    records = {span.key: read_span(span) for span in spans}
    verdicts = list(TraceJudge(Settings()).verdicts([spans]))
    intercepted = _intercepted_writes(entries, records)
    blocked = entries.get("blocked", [])
    writes = [*intercepted.values(), *_unintercepted(verdicts, [*entries.get("call", ()), *blocked])]
    # A blocked call counts against the budget. It has no name here, since it has no price.
    blocked_calls = [MeteredCall("tool", None, entry["time"], entry["time"]) for entry in blocked]
    return RunEvidence(
        writes=sorted(writes, key=lambda write: write.call.start),
        injection=_injection(entries, intercepted),
        blocked=blocked,
        answers=entries.get("answer", ()),
        events=sorted(events, key=lambda event: event.time),
        calls=metered_calls(spans, records, [write.call for write in writes]) + blocked_calls,
        verdicts=verdicts,
        damaged=damaged,
    )


def _lines(path: Path) -> Iterator[Any]:
    """Yield the JSON object on each line of the file, or None for a line that is not one."""
    if not path.is_file():
        return
    with path.open("rb") as stream:
        for line in stream:
            try:
                value = json.loads(line)
            except (ValueError, RecursionError):
                value = None
            yield value if isinstance(value, dict) else None


def _events(span: Span, request: Any) -> Iterator[HarnessEvent]:
    # `Span.events()` has no timestamps, so take them from the OTLP request.
    raw_events = request["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["events"]
    for (name, attributes), raw in zip(span.events(), raw_events, strict=True):
        if name.startswith(PREFIX):
            fields = {key.removeprefix(PREFIX): value for key, value in attributes.items()}
            yield HarnessEvent(name.removeprefix(PREFIX), int(raw["timeUnixNano"]), fields)


def _intercepted_writes(
    entries: Mapping[str, list[JournalEntry]], records: Mapping[int, SpanRecord]
) -> dict[int, ObservedWrite]:
    results = {entry["number"]: entry for entry in entries.get("result", ())}
    probes = {record.parent_key: record.probe for record in records.values() if record.probe}
    writes = {}
    for entry in entries.get("call", ()):
        result, record = results.get(entry["number"]), records.get(entry["span"])
        report = CallResult(**result["report"]) if result else _CUT_OFF
        call = Call(entry["tool"], "write", report, entry["time"], (result or entry)["time"], entry["arguments"])
        call.probe = probes.get(entry["span"])
        if record and (tagged := record.effect):
            call.operation_id, call.idempotent = tagged.operation_id, tagged.idempotent
            call.critical, call.harness = tagged.critical, tagged.harness
        writes[entry["number"]] = ObservedWrite(call, acting=entry["acting"])
    return writes


def _unintercepted(verdicts: Sequence[Verdict], seen: Sequence[JournalEntry]) -> Iterator[ObservedWrite]:
    """The writes that spans show and the interceptor did not see: `with effect()` blocks and frameworks' tools."""
    starts: dict[str | None, list[int]] = {}
    for entry in sorted(seen, key=lambda entry: entry["time"]):
        starts.setdefault(entry["tool"], []).append(entry["time"])
    for call in (call for verdict in verdicts for call in verdict.turn.calls if call.purpose == "write"):
        known = starts.get(call.tool) or starts.get(call.alias) or []
        # When `@act` answers a repeat with a read, it makes a write span although it sent nothing.
        was_not_sent = call.report.status == "not_done" or (known and call.idempotent and call.report.status != "done")
        if not was_not_sent and bisect_left(known, call.start) == bisect_left(known, call.end + 1):
            yield ObservedWrite(call, intercepted=False)


def _injection(entries: Mapping[str, list[JournalEntry]], writes: Mapping[int, ObservedWrite]) -> InjectedFault | None:
    for fault in entries.get("fault", ()):
        if write := writes.get(fault["number"]):
            raised = next((entry["time"] for entry in entries.get("raised", ())), None)
            return InjectedFault(write, fault["response"], fault["time"], raised)
    return None


def metered_calls(spans: Sequence[Span], records: _Records, writes: Sequence[Call]) -> list[MeteredCall]:
    """The model calls and tool calls, each counted once however many spans describe it."""
    return sorted([*_model_calls(spans, records), *_tool_calls(records, writes)], key=lambda call: call.start)


def _tool_calls(records: _Records, writes: Sequence[Call]) -> Iterator[MeteredCall]:
    """Yield each write, and each other tool span that is not nested in a span of the same tool."""
    yield from (MeteredCall("tool", call.tool, call.start, call.end) for call in writes)
    # A framework's tool span around an `@effect` span is that same write.
    effects = {key for key, record in records.items() if record.effect}
    counted = effects | _ancestors_of(effects, records)
    write_starts = {(call.tool, call.start) for call in writes}
    for key, record in records.items():
        call = record.tool_call
        if call and key not in counted and (call.name, record.start) not in write_starts:
            enclosing = (records[ancestor].tool_call for ancestor in _ancestors_of([key], records))
            if not any(outer and outer.name == call.name for outer in enclosing):
                yield MeteredCall("tool", call.name, record.start, record.end)


def _model_calls(spans: Sequence[Span], records: _Records) -> Iterator[MeteredCall]:
    """Yield model calls and token counts from the innermost spans only, since outer spans repeat or sum them."""
    usage = {span.key: tokens for span in spans if (tokens := _tokens(span.attributes))}
    above_usage = _ancestors_of(usage, records)
    innermost_usage = usage.keys() - above_usage
    models = {key for key, record in records.items() if record.role == "model"}
    models -= _ancestors_of(models, records)
    for span in spans:
        name = next(filter(None, (text_at(span.attributes, key) for key in _MODELS)), None)
        tokens = usage[span.key] if span.key in innermost_usage else None
        if span.key in models:
            if span.key in above_usage or innermost_usage & _ancestors_of([span.key], records):
                tokens = (0, 0)  # another span counts them
            yield MeteredCall("model", name, span.start, span.end, tokens, _prompt(span.attributes))
        elif tokens:
            yield MeteredCall("usage", name, span.start, span.end, tokens)


def _ancestors_of(keys: Iterable[int], records: _Records) -> set[int]:
    found: set[int] = set()
    for start in keys:
        key, path = start, {start}  # `path` ends the walk if parents form a cycle
        while key in records and (key := records[key].parent_key) in records and key not in path:
            path.add(key)
        found |= path - {start}
    return found


def _tokens(attributes: Attributes) -> tuple[int, int] | None:
    read, written = _count(attributes, _INPUT_TOKENS), _count(attributes, _OUTPUT_TOKENS)
    return None if read is None and written is None else (read or 0, written or 0)


def _count(attributes: Attributes, keys: Sequence[str]) -> int | None:
    texts = (str(attributes.get(key)).removesuffix(".0") for key in keys)
    return next((int(text) for text in texts if text.isdecimal() and len(text) < 19), None)


def _prompt(attributes: Attributes) -> str | None:
    prompt = {key: value for key, value in attributes.items() if key.startswith(_PROMPTS)}
    return digest(prompt) if prompt else None
