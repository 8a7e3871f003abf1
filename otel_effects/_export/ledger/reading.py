"""Read a ledger back into verdicts, so that it is counted and shown by the same code as traces are."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, get_args

from otel_effects._common.files import OnBad, peek_text
from otel_effects._common.json_documents import Documents, JsonReader, items
from otel_effects._export.ledger import MARKER, VERSION
from otel_effects._model.evidence import Call, CallResult, Completeness, ProbeReading, ReadBack, StructuredClaim, Turn
from otel_effects._model.verdict import Finding, Landing, Verdict, with_rule
from otel_effects._model.vocabulary import CLAIM_STATUSES, ENDS, PROBE_RESULTS, STATUSES, VERDICT_KINDS, Purpose
from otel_effects._otlp.files import is_protobuf

_START = f'{{"{MARKER}":'
_COLUMNS = ("trace_id", "span_id", "service_name", "agent", "conversation_id", "end", "verdict", "basis", "rests_on")
_PART_OF_A_TOKEN = re.compile(r"|t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][-+]?|\\?u[0-9a-fA-F]{0,4}")

_PURPOSES, _COMPLETENESS = get_args(Purpose), get_args(Completeness)
_TYPE_NAMES = {str: "text", bool: "true or false", int: "a whole number", list: "a list", dict: "an object"}


class TornLines(NamedTuple):
    """Recognises and reports ledger lines that a dying writer left unfinished, so that the reader can skip them."""

    on_torn: OnBad

    def torn_length(self, text: str) -> int:
        """Return the length of the torn line that starts `text`, or 0. Torn means valid JSON that stops early."""
        following = text.find(_START, 1)
        length = following if following > 0 else len(text)
        written = text[:length].rstrip("\0\r\n")
        if written.startswith(_START):
            return length if _stops_early(written) else 0
        # A lone brace opens a value over several lines, unless the file or its line ends there.
        return length if _START.startswith(written) and (len(written) > 1 or text[:length] == "{") else 0

    def lost(self, place: str, cause: str) -> None:
        self.on_torn(f"{place}: a torn ledger line: {cause}")


def _stops_early(text: str) -> bool:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.msg.startswith("Unterminated") or _PART_OF_A_TOKEN.fullmatch(text, error.pos) is not None
    except (RecursionError, ValueError):
        pass
    return False


def is_ledger_line(document: Any) -> bool:
    return isinstance(document, dict) and MARKER in document


def looks_like_ledger(stream: io.BufferedReader) -> bool:
    """Whether an `opened` stream starts as a ledger does. Nothing is consumed."""
    return not is_protobuf(stream) and f'"{MARKER}"' in peek_text(stream)


def ledger_lines(stream: io.BufferedReader, name: str, on_bad: OnBad, on_torn: OnBad) -> Documents:
    """Yield (place in the file, parsed line) for each ledger line of a stream from `files.opened`."""
    for place, line in items(JsonReader(stream, name, on_bad, TornLines(on_torn)).documents()):
        if not is_ledger_line(line):
            on_bad(f"{place}: this is not a ledger line: it has no {MARKER}")
        elif problem := version_problem(line):
            on_bad(f"{place}: {problem}")
        else:
            yield place, line


def version_problem(line: Mapping[str, Any]) -> str | None:
    version = line[MARKER]
    if version in (VERSION, str(VERSION)):
        return None
    return f"the line has ledger format {str(version)[:20]!r}, and this release reads {VERSION}; upgrade otel-effects"


def flat_row(line: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten a line's attributes, main fields and counts into a table row. None is absent; 0 is a recorded zero."""
    counts, attributes = line.get("counts"), line.get("attributes")
    return {
        **(attributes if isinstance(attributes, dict) else {}),
        **{key: line.get(key) for key in _COLUMNS},
        **(counts if isinstance(counts, dict) else {}),
    }


class LineError(ValueError):
    """A line is not what its format says. The message names the key."""


class JsonObject:
    """A JSON object whose values are type-checked as they are read. Unknown keys, a later release's, are ignored."""

    def __init__(self, given: Any, name: str = "") -> None:
        if not isinstance(given, dict):
            raise LineError(f"{name or 'it'} must be an object")
        self._given: Mapping[str, Any] = given
        self._prefix = name and f"{name}."

    def maybe(self, key: str, kind: type, words: Collection[str] | None = None) -> Any:
        value = self._given.get(key)
        if value is None or (type(value) is kind and (words is None or value in words)):
            return value
        value = _coerced(value, kind)
        if type(value) is not kind or (words is not None and value not in words):
            wanted = f"one of {', '.join(words)}" if words else _TYPE_NAMES[kind]
            raise LineError(f"{self._prefix}{key} must be {wanted}; it is {str(value)[:40]!r}")
        return value

    def need(self, key: str, kind: type, words: Collection[str] | None = None) -> Any:
        if self._given.get(key) is None:
            raise LineError(f"{self._prefix}{key} is missing")
        return self.maybe(key, kind, words)

    def flag(self, key: str) -> bool:
        return bool(self.maybe(key, bool))

    def number(self, key: str) -> float | None:
        value = self._given.get(key)
        if isinstance(value, str):
            value = _coerced(value, float)
        if value is not None and not (type(value) in (int, float) and 0 <= value < 1e19):
            raise LineError(f"{self._prefix}{key} must be a number from zero up; it is {str(value)[:40]!r}")
        return value

    def time(self, key: str) -> int:
        """Read a time in nanoseconds, 0 if absent. It may be quoted, or have an exponent as jq writes it."""
        value = self._given.get(key)
        if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 20:
            return min(int(value), (1 << 63) - 1)
        return min(int(self.number(key) or 0), (1 << 63) - 1)

    def identifier(self, key: str, digits: int) -> int:
        value = self.need(key, str)
        if len(value) != digits or value.strip("0123456789abcdefABCDEF"):
            raise LineError(f"{key} must be {digits} hex digits; it is {value[:40]!r}")
        return int(value, 16)

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(map(str, self.maybe(key, list) or ()))

    def inner(self, key: str) -> JsonObject | None:
        return None if self._given.get(key) is None else JsonObject(self._given[key], self._prefix + key)

    def each(self, key: str) -> list[JsonObject]:
        return [JsonObject(item, f"{self._prefix}{key}[{at}]") for at, item in enumerate(self.maybe(key, list) or ())]

    def call(self, calls: list[Call]) -> Call | None:
        at = self.maybe("call", int)
        if at is not None and not 0 <= at < len(calls):
            raise LineError(f"{self._prefix}call is {at}, and there are {len(calls)} calls")
        return None if at is None else calls[at]

    def need_call(self, calls: list[Call]) -> Call:
        self.need("call", int)
        call = self.call(calls)
        assert call is not None
        return call


def _coerced(value: Any, kind: type) -> Any:
    """Convert a value to `kind` if possible, since JSON tools quote numbers, add decimal points and change case."""
    word = value.strip().lower() if isinstance(value, str) else value
    if kind is bool and word in ("true", "false"):
        return word == "true"
    if kind in (int, float) and type(word) in (str, float):
        with suppress(ValueError):
            number = float(word.replace(",", ".") if isinstance(word, str) else word)
            return int(number) if kind is int and number.is_integer() else number
    return word if kind is str else value


def verdict_of(line: Mapping[str, Any]) -> Verdict:
    """Parse a ledger line. Values that later releases may extend, such as finding kinds, are not checked."""
    fields = JsonObject(line)
    calls = [call_from(call, at) for at, call in enumerate(fields.each("calls"))]
    probes = []
    for each in fields.each("probes"):
        call = each.need_call(calls)
        probes.append((call, call.probe or ProbeReading("unknown"), each.need("result", str, PROBE_RESULTS)))
    landing = fields.inner("landing")
    return Verdict(
        fields.need("verdict", str, VERDICT_KINDS),
        tuple(_finding(finding, calls) for finding in fields.each("findings")),
        fields.need("diverged", bool),
        fields.need("compared", bool),
        fields.maybe("basis", str, ("structured", "prose")),
        fields.texts("reasons"),
        _landing(landing) if landing else None,
        tuple(probes),
        (),
        _turn(fields, calls),
    )


def call_from(fields: JsonObject, position: int) -> Call:
    error = fields.maybe("error", str)
    report = CallResult(
        fields.need("status", str, STATUSES),
        fields.maybe("reason", str),
        "" if error is None and fields.flag("has_error") else error,
        fields.maybe("resource_id", str),
        fields.maybe("revision", str),
        fields.flag("assumed"),
    )
    arguments, digests = fields.maybe("arguments", dict), fields.maybe("digests", dict)
    probe = _probe(fields.inner("probe"))
    return Call(
        fields.need("tool", str),
        fields.need("purpose", str, _PURPOSES),
        report,
        # A line without content has only the order of calls.
        start=fields.time("start_time_unix_nano") or 2 * position + 1,
        end=fields.time("end_time_unix_nano") or 2 * position + 2,
        arguments=digests or arguments,
        given=arguments if digests else None,
        description=fields.maybe("description", str),
        looked_up=fields.maybe("looked_up", str),
        is_from_result=fields.flag("from_result"),
        sample_rate=fields.number("sample_rate"),
        altered=fields.texts("altered"),
        result=fields.maybe("result", str),
        alias=fields.maybe("alias", str),
        call_id=fields.maybe("call_id", str),
        operation_id=fields.maybe("operation_id", str),
        idempotent=fields.maybe("idempotent", bool),
        critical=fields.flag("critical"),
        probe=probe and probe._replace(start=fields.time("probe_time_unix_nano")),
        why=fields.maybe("why", str) or "the ledger says so",
        harness=fields.flag("harness"),
        settlement=fields.flag("settlement"),
    )


def _turn(fields: JsonObject, calls: list[Call]) -> Turn:
    context, counts = fields.inner("context") or JsonObject({}), fields.inner("counts") or JsonObject({})
    is_turn = fields.need("is_turn", bool)
    return Turn(
        trace_id=fields.identifier("trace_id", 32),
        span_id=fields.identifier("span_id", 16),
        service=fields.need("service_name", str),
        agent=fields.maybe("agent", str),
        start=fields.time("start_time_unix_nano"),
        finish=fields.time("end_time_unix_nano"),
        end=fields.need("end", str, ENDS) if is_turn else "completed",
        sampled=fields.flag("sampled"),
        conversation=fields.maybe("conversation_id", str),
        calls=calls,
        stated=_stated(fields.inner("stated")),
        message=fields.maybe("message", str),
        request=fields.maybe("request", str),
        wholeness=fields.need("wholeness", str, _COMPLETENESS),
        earlier=[call_from(call, at) for at, call in enumerate(context.each("earlier"))],
        hidden_history=context.flag("hidden_history"),
        known_tools=context.texts("known_tools"),
        descriptions={tool: str(text) for tool, text in (context.maybe("descriptions", dict) or {}).items()} or None,
        declared_writes=counts.maybe("declared_writes", int),
        corrections=counts.maybe("corrections", int) or 0,
        conventions=fields.texts("conventions"),
        kept=fields.maybe("attributes", dict),
        varied=fields.texts("varied_attributes"),
        is_turn=is_turn,
        read_backs={each.need_call(calls): _read_back(each) for each in fields.each("read_backs")} or None,
    )


def _stated(fields: JsonObject | None) -> StructuredClaim | None:
    if fields is None:
        return None
    lists = map(fields.texts, ("done", "not_done", "misstated"))
    return StructuredClaim(fields.maybe("status", str, CLAIM_STATUSES), *lists)


def _landing(fields: JsonObject) -> Landing:
    return Landing(
        fields.need("record", str, ("supported", "unclear", "refuted", "missing")),
        fields.need("probing", str, ("probed", "skipped", "none")),
        fields.maybe("outcome", str, ("landed", "lost", "unknown")),
        max(fields.number("weight") or 1.0, 1.0),
    )


def _finding(fields: JsonObject, calls: list[Call]) -> Finding:
    finding = Finding(
        fields.need("kind", str),
        fields.need("tool", str),
        fields.flag("critical"),
        fields.need("basis", str),
        fields.maybe("claimed", str),
        fields.maybe("sentence", str),
        fields.call(calls),
        _probe(fields.inner("probe")),
    )
    return with_rule(finding, fields.maybe("rule", str))


def _read_back(fields: JsonObject) -> ReadBack:
    status, tool = fields.need("status", str, STATUSES), fields.need("tool", str)
    return ReadBack(status, tool, fields.maybe("saw", str), fields.flag("is_current"))


def _probe(fields: JsonObject | None) -> ProbeReading | None:
    if fields is None:
        return None
    return ProbeReading(
        fields.need("status", str, STATUSES),
        fields.maybe("reason", str),
        fields.texts("checks_run"),
        fields.texts("checks_missing"),
        fields.texts("fields"),
        fields.number("sample_rate"),
        fields.maybe("matches", int),
        fields.maybe("saw", str),
        seconds=fields.number("seconds"),
    )
