"""Reads what a run left on disk: the interceptor's journal, and the spans, which are judged as `check` would."""

from __future__ import annotations

import json
import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from otel_effects._commands.drill.metering import MeteredCall, metered_calls
from otel_effects._commands.drill.names import JOURNAL_FILE, PREFIX, SPANS_FILE
from otel_effects._commands.shared.trace_judge import TraceJudge
from otel_effects._common.settings import Settings
from otel_effects._conventions import read_span
from otel_effects._model.evidence import Call, CallResult
from otel_effects._model.span import Span
from otel_effects._model.span_record import SpanRecord
from otel_effects._model.verdict import Finding, Verdict
from otel_effects._otlp import OtlpError
from otel_effects._otlp.from_json import spans_from_json

JournalEntry = Mapping[str, Any]

_CUT_OFF = CallResult("unknown", "cancelled", "the process ended during the call")


class HarnessEvent(NamedTuple):
    """A span event from one of the calls in `otel_effects.drill`."""

    name: str
    time: int
    fields: Mapping[str, Any]


class ObservedWrite(NamedTuple):
    """`call.report` is what the tool really returned, which the injected timeout hid from the harness."""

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


@dataclass(frozen=True)
class RunEvidence:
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

    @property
    def findings(self) -> list[Finding]:
        return [finding for verdict in self.verdicts for finding in verdict.findings]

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
    """Each line's object, or None for a line that holds none."""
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
