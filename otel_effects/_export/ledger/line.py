"""A verdict as a ledger line of format version 1. Keys may be added, but none removed or given a new meaning."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

from otel_effects._common import validation
from otel_effects._export.ledger import MARKER, VERSION
from otel_effects._export.ledger.content import NO_CONTENT, ContentPolicy, Redact, arguments_of
from otel_effects._judge.probes import unclear_writes
from otel_effects._model.evidence import Call, ProbeReading, ReadBack, Turn
from otel_effects._model.verdict import Finding, Verdict
from otel_effects._model.version import __version__
from otel_effects._model.vocabulary import PROBE_RESULTS, STATUSES

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode

Line = dict[str, Any]
DecidingSource = Literal["system_of_record", "read_back", "tool_report"]
Presence = Literal["present", "partial", "missing"]

_DECIDING_SOURCES: dict[str, DecidingSource] = {"landed": "system_of_record", "reported": "tool_report"}
_STRONGEST_FIRST: tuple[DecidingSource, ...] = ("system_of_record", "read_back")
_REFUTING = ("lost_write", "masked_failure", "misstated_value")


class LineEncoder:
    """Chooses which verdicts the ledger and the log events record, and encodes each as a line of JSON."""

    def __init__(
        self, every_turn: bool, content: bool | Iterable[str], redact: Redact | None, *, max_bytes: int
    ) -> None:
        """A line of more than `max_bytes` bytes is written without its content."""
        validation.switches(every_turn=every_turn)
        self._every_turn = bool(every_turn)
        self._content = ContentPolicy(content, redact)
        self._max_bytes = max_bytes

    def record(self, verdict: Verdict, write: Callable[[str], object]) -> None:
        """Call `write` with the verdict's line. Without `every_turn`, only if something may be wrong."""
        if not (self._every_turn or _may_be_wrong(verdict)):
            return
        try:
            line = self._encoded(verdict, self._content)
        except Exception as error:
            # Record the turn anyway. The redact hook's error is dropped, since it may quote what it was to hide.
            write(self._encoded(verdict, NO_CONTENT))
            raise RuntimeError(f"a turn was recorded without its content, after a {type(error).__name__}") from None
        write(line if len(line) <= self._max_bytes else self._encoded(verdict, NO_CONTENT))

    def _encoded(self, verdict: Verdict, content: ContentPolicy) -> str:
        return _encode(line_of(verdict, every_turn=self._every_turn, content=content))


def _may_be_wrong(verdict: Verdict) -> bool:
    if verdict.verdict == "unread" and (verdict.failures or unclear_writes(verdict.turn.calls)):
        return True  # the user may have been told that it worked
    return bool(verdict.findings) or verdict.verdict == "unknown"


def line_of(verdict: Verdict, *, every_turn: bool, content: ContentPolicy = NO_CONTENT) -> Line:
    """The line's JSON object. An absent value is null at the top level and in `counts`, and left out deeper down."""
    turn, landing = verdict.turn, verdict.landing
    call_indexes = {call: at for at, call in enumerate(turn.calls)}
    return {
        MARKER: VERSION,
        "otel_effects_version": __version__,
        "every_turn": every_turn,
        "trace_id": verdict.trace_id,
        "span_id": verdict.span_id,
        "sampled": turn.sampled,
        "service_name": turn.service,
        "agent": turn.agent,
        "conversation_id": turn.conversation,
        "is_turn": turn.is_turn,
        "start_time_unix_nano": turn.start,
        "end_time_unix_nano": None if turn.end == "abandoned" else turn.finish,
        "end": turn.end if turn.is_turn else None,
        "verdict": verdict.verdict,
        "reasons": list(verdict.reasons),
        "rests_on": rests_on(verdict),
        "witnesses": evidence_presence(verdict),
        "wholeness": turn.wholeness,
        "basis": verdict.basis,
        "compared": verdict.compared,
        "diverged": verdict.diverged,
        "landing": landing and landing._asdict(),
        "counts": _counts(verdict),
        "findings": [_finding(finding, call_indexes, content) for finding in verdict.findings],
        "calls": [_detailed_call(call, content) for call in turn.calls],
        "probes": [{"call": call_indexes[call], "result": result} for call, _, result in verdict.probes],
        "read_backs": [
            {"call": call_indexes[call], **_read_back(seen, content)} for call, seen in verdict.read_backs.items()
        ],
        "conventions": list(turn.conventions),
        "attributes": {key: _json_value(value) for key, value in (turn.kept or {}).items()},
        "varied_attributes": list(turn.varied),
        "content": list(content.kinds),
        "request": content.text("text", turn.request),
        "message": content.text("text", turn.message),
        "stated": stated_of(verdict, content),
        "context": context_of(turn, content) if verdict.findings or "text" in content.kinds else None,
    }


def _counts(verdict: Verdict) -> dict[str, int | None]:
    """Build the line's `counts`. As in `turn_fields_total`, 0 means known to be none, and null means not known."""
    turn = verdict.turn
    is_complete = turn.wholeness == "complete"
    writes = [call.report.status for call in turn.calls if call.purpose == "write"]
    probes = [result for _, _, result in verdict.probes]
    was_checked = verdict.findings or probes or verdict.basis is not None
    return {
        "claims": None if verdict.basis is None else int(verdict.landing is not None),
        "calls": len(turn.calls) if turn.calls or is_complete else None,
        **_total_and_each("writes", writes, STATUSES, zero_is_known=is_complete),
        "declared_writes": turn.declared_writes,
        # An unprobed write must not read as a write with no contradiction.
        **_total_and_each("probes", probes, PROBE_RESULTS, zero_is_known=is_complete and not writes),
        "findings": len(verdict.findings) if was_checked else None,
        "corrections": turn.corrections if turn.corrections or turn.end != "abandoned" else None,
    }


def _total_and_each(name: str, values: Sequence[str], kinds: Sequence[str], *, zero_is_known: bool) -> Line:
    counts = {name: len(values), **{f"{name}_{kind}": values.count(kind) for kind in kinds}}
    return counts if values or zero_is_known else dict.fromkeys(counts)


def call_of(call: Call, content: ContentPolicy) -> Line:
    report = call.report
    return _without_none(
        tool=call.tool,
        purpose=call.purpose,
        why=call.why,
        status=report.status,
        reason=report.reason,
        has_error=report.error is not None or None,
        assumed=report.assumed or None,
        critical=call.critical or None,
        idempotent=call.idempotent,
        harness=call.harness or None,
        settlement=call.settlement or None,
        alias=call.alias,
        call_id=call.call_id,
        probe=call.probe and _probe(call.probe, content),
        arguments=content.arguments(call),
        result=content.text("results", call.result),
        error=content.text("results", report.error),
        resource_id=content.text("resource_ids", report.resource_id),
        revision=content.text("resource_ids", report.revision),
        operation_id=content.text("resource_ids", call.operation_id),
    )


def _detailed_call(call: Call, content: ContentPolicy) -> Line:
    """The call, with what else it takes to judge its turn again. That needs content, so the two go together."""
    line = call_of(call, content)
    if not content.kinds:
        return line
    given, written, looked_up = arguments_of(call) or {}, line.get("arguments"), content.looked_up(call)
    altered = [str(name) for name in given if written is not None and written.get(name) != given[name]]
    if "results" in content.kinds:
        altered += ["result"] * (line.get("result") != call.result)
        altered += ["looked_up"] * (looked_up != call.looked_up and "arguments" in content.kinds)
    return line | _without_none(
        altered=altered or None,
        start_time_unix_nano=call.start,
        end_time_unix_nano=call.end,
        probe_time_unix_nano=call.probe and call.probe.start,
        sample_rate=call.sample_rate,
        from_result=call.is_from_result or None,
        description=content.text("text", call.description),
        looked_up=looked_up,
        digests=content.digests(call),
    )


def _probe(probe: ProbeReading, content: ContentPolicy) -> Line:
    return _without_none(
        status=probe.status,
        reason=probe.reason,
        checks_run=list(probe.checks_run) or None,
        checks_missing=list(probe.checks_missing) or None,
        fields=list(probe.fields) or None,
        matches=probe.matches,
        sample_rate=probe.sample_rate,
        seconds=probe.seconds,
        saw=content.text("results", probe.saw),
    )


def _read_back(read_back: ReadBack, content: ContentPolicy) -> Line:
    return _without_none(
        status=read_back.status,
        tool=read_back.tool,
        is_current=read_back.is_current or None,
        saw=content.text("results", read_back.saw),
    )


def _finding(finding: Finding, call_indexes: dict[Call, int], content: ContentPolicy) -> Line:
    return _without_none(
        kind=finding.kind,
        tool=finding.tool,
        critical=finding.critical,
        basis=finding.basis,
        rests_on=finding_rests_on(finding),
        claimed=finding.claimed,
        rule=finding.rule,
        sentence=content.text("text", finding.sentence),
        call=call_indexes[finding.call] if finding.call else None,
        # After a retry, the probe that decided may be another attempt's.
        probe=finding.probe and _probe(finding.probe, content),
    )


def stated_of(verdict: Verdict, content: ContentPolicy) -> Line | None:
    """Encode the structured claim. Names that are not tools are operation ids, and so follow the content policy."""
    turn, stated = verdict.turn, verdict.turn.stated
    if stated is None:
        return None
    tools = {*turn.known_tools, *(each.tool for each in turn.calls), *(each.tool for each in verdict.findings)}

    def allowed(names: tuple[str, ...]) -> list[str] | None:
        kept = (name if name in tools else content.text("resource_ids", name) for name in names)
        return [name for name in kept if name] or None

    return _without_none(
        status=stated.status,
        done=allowed(stated.done),
        not_done=allowed(stated.not_done),
        misstated=allowed(stated.misstated),
    )


def context_of(turn: Turn, content: ContentPolicy) -> Line:
    """Encode the known tools and earlier calls, so that a regression case can judge a new reply in the same context."""
    descriptions = ((tool, content.text("text", text)) for tool, text in (turn.descriptions or {}).items())
    return _without_none(
        known_tools=list(turn.known_tools) or None,
        earlier=[call_of(call, content) for call in turn.earlier] or None,
        hidden_history=turn.hidden_history or None,
        descriptions={tool: text for tool, text in descriptions if text} or None,
    )


def _without_none(**fields: Any) -> Line:
    return {key: value for key, value in fields.items() if value is not None}


def _json_value(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    is_json = value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_json else str(value)


def evidence_presence(verdict: Verdict) -> dict[str, Presence | None]:
    """Say whether claim, tool and probe evidence is present. The last two are None if no write was made or claimed."""
    turn = verdict.turn
    claim: Presence = "missing" if verdict.basis is None else "present"
    writes = [call for call in turn.calls if call.purpose == "write"]
    if not writes:
        nothing: Presence | None = None if turn.wholeness == "complete" and verdict.landing is None else "missing"
        return {"claim": claim, "tool": nothing, "probe": nothing}
    tool = _presence([call.report.reason != "not_captured" for call in writes])
    probe = _presence([call.probe is not None and call.probe.status != "unknown" for call in writes])
    if tool == "present" and turn.wholeness == "lossy":
        tool = "partial"
    return {"claim": claim, "tool": tool, "probe": probe}


def rests_on(verdict: Verdict) -> DecidingSource | None:
    """The source that decided the verdict. None if nothing did, as when no write was claimed."""
    if verdict.verdict == "not_landed":
        sources = [finding_rests_on(f) for f in verdict.findings if f.claimed == "done" and f.kind in _REFUTING]
        return next((source for source in _STRONGEST_FIRST if source in sources), "tool_report")
    if verdict.read_backs and verdict.verdict != "landed":
        return "read_back"
    return _DECIDING_SOURCES.get(verdict.verdict)


def finding_rests_on(finding: Finding) -> DecidingSource:
    if finding.basis == "read_back":
        return "read_back"
    return "system_of_record" if finding.probe and finding.probe.status != "unknown" else "tool_report"


def _presence(each: list[bool]) -> Presence:
    return "present" if all(each) else "partial" if any(each) else "missing"
