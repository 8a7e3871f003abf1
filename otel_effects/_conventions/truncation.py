"""Keeps text that a length limit has cut from being read as if it were whole. The lost part could clear the agent.

A limit cuts each string in an attribute, at any depth, and leaves no mark. Where the limit is known, a span with a
string that reaches it is `truncated`. OTLP does not carry the limit, so a cut is also inferred: from JSON that is not
closed, from a text as long as such JSON, and from a text whose length is a usual limit. An inferred cut may be a
coincidence, so it counts only in text that could support an accusation.

Limits count characters (Python), UTF-16 units (JavaScript, Java) or UTF-8 bytes.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial

from otel_effects._classify.calls import arguments_of
from otel_effects._classify.content import MAX_RESULT, loaded
from otel_effects._classify.inputs.readers import Input, may_vary, steps_of
from otel_effects._classify.results import decode_result
from otel_effects._classify.tools import tool_profile
from otel_effects._model import names
from otel_effects._model.span import MessageHistory, PastCall, Span, SpanRecord, ToolCallRecord

_USUAL_LIMITS = frozenset(
    {500, 512, 1000, 1023, 1024, 1500, 2000, 2047, 2048, 2500, 3000, 4000, 4095, 4096, 5000, 8000, 8191, 8192}
    | {10_000, 12_000, 15_000, 16_000, 16_383, 16_384, 20_000, 25_000, 30_000, 32_000, 32_767, 32_768, 50_000}
)
# Many whole replies have these lengths, so they count only for a reply that stops in the middle of a sentence.
_LOW_LIMITS = frozenset({100, 128, 200, 250, 255, 256, 300, 400})
_MAX_LOW_LIMIT = max(_LOW_LIMITS)
_ALL_LIMITS = _USUAL_LIMITS | _LOW_LIMITS
_MIN_INFERRED_LIMIT = 64
_MAX_CHARACTER_BYTES = 4
_MIN_MEASURED_LENGTH = _MIN_INFERRED_LIMIT // _MAX_CHARACTER_BYTES
_CONTAINERS = (dict, list, tuple)

_JSON_START = re.compile(r"""(?:[\[{]\s*){1,3}["']""")
# Our own instrumentation shortens these, and no finding rests on their ends.
_SHORTENED_TAGS = (names.EFFECT_ERROR, names.PROBE_SAW)

_IsCut = Callable[[str], bool]

_sender_limit: int | None = None


def set_sender_limit(limit: int | None) -> None:
    """Set the limit to assume for spans that do not know theirs. It holds for the process, so only commands call it."""
    global _sender_limit
    _sender_limit = limit


def handle_truncation(span: Span, record: SpanRecord, *, is_tagged: bool) -> None:
    """Discard the record's content that was cut, and set `truncated` if other evidence may be missing."""
    if limit := span.cut_at or _sender_limit:
        _apply_known_limit(span, record, limit, is_tagged=is_tagged)
    if (record.convention or record.tagged_turn) and _could_matter(span, record) and _needs_a_closer_look(span):
        _infer_cuts(span, record)


def _could_matter(span: Span, record: SpanRecord) -> bool:
    """False for a model span in the middle of a turn whose messages were whole. They are most of a long turn."""
    reply = record.reply
    if record.role != "model" or record.tagged_turn or not (reply and reply.requested_calls and record.history):
        return True
    return bool(span.events()) or any(call.kind != "tool" for call in reply.requested_calls)


def _needs_a_closer_look(span: Span) -> bool:
    """A quick test that most spans fail. It looks only at each string's length and its two ends."""
    for value in span.attributes.values():
        if type(value) is not str:
            if isinstance(value, _CONTAINERS):
                return True
        elif (length := len(value)) < _MIN_MEASURED_LENGTH:
            continue
        elif value[0] + value[-1] not in ("{}", "[]"):
            if length in _ALL_LIMITS or value[0] in "{[" or not value.isascii():
                return True
        elif length in _USUAL_LIMITS:
            return True
    return bool(span.events())


def _apply_known_limit(span: Span, record: SpanRecord, limit: int, *, is_tagged: bool) -> None:
    is_cut = partial(_reaches, limit)
    if not _has_cut((span.attributes, _content_events(span)), is_cut):
        return
    _discard_replies(record, is_cut)
    _discard_past_calls(record, is_cut)
    record.has_cut_read = not is_tagged and record.tool_call is not None and _only_reads(record.tool_call, is_cut)
    record.truncated |= not record.has_cut_read


def _infer_cuts(span: Span, record: SpanRecord) -> None:
    unclosed = {
        key: value
        for key, value in span.attributes.items()
        if type(value) is str and len(value) >= _MIN_INFERRED_LIMIT and _is_unclosed(value)
        if key not in _SHORTENED_TAGS
    }
    # Neither a reply nor a result is read beyond `MAX_RESULT`, so a higher limit changes neither.
    limits = {length for text in unclosed.values() if len(text) <= MAX_RESULT for length in _lengths(text)}
    if record.tool_call:
        if not record.truncated and _call_seems_cut(span, record.tool_call, unclosed.values()):
            record.has_cut_read = _only_reads(record.tool_call, partial(_seems_cut, ()))
            record.truncated = not record.has_cut_read
    elif record.convention:
        _infer_cut_messages(span, record, partial(_seems_cut, limits), shows_limit=bool(unclosed))
    if record.reply or record.claim_text or record.structured_output:
        _discard_replies(record, partial(_reply_seems_cut, limits))
    if names.CLAIM_DONE in unclosed or names.CLAIM_NOT_DONE in unclosed:
        record.truncated = True


def _call_seems_cut(span: Span, call: ToolCallRecord, unclosed: Collection[str]) -> bool:
    is_cut, result = partial(_seems_cut, ()), call.result
    # Without its arguments, a retry that worked cannot be matched to the attempt that failed.
    if _has_cut(call.arguments, is_cut) or not all(result and text.startswith(result) for text in unclosed):
        return True
    given = span.attributes.get("gen_ai.tool.call.result")
    is_text = given is None or isinstance(given, str)
    if not (result and _has_cut(result if is_text else given, is_cut)):
        return False
    if call.answer_in == "result":
        return True
    report = decode_result(result, call.name)
    if report.status == "done":
        return not report.assumed  # one that is assumed supports no accusation
    # A tool may shorten its own JSON, and a failure in the intact part is still its report.
    return report.error is not None and (not is_text or not _USUAL_LIMITS.isdisjoint(_lengths(result)))


def _infer_cut_messages(span: Span, record: SpanRecord, is_cut: _IsCut, *, shows_limit: bool) -> None:
    events, history, reply = _content_events(span), record.history, record.reply
    if (shows_limit and not history) or (events and _has_cut(events, _is_unclosed)):
        record.history = (history or MessageHistory())._replace(is_cut=True)
    # Only a turn's last reply passes, so its messages are searched once and not on every model span.
    if not reply or reply.text is None or reply.requested_calls:
        return
    may_have_parts, has_results = "\n" in reply.text, history and history.current_calls
    if (may_have_parts or has_results) and (cut := _longest_if_cut((span.attributes, events), is_cut)):
        if cut in reply.text:
            record.reply = reply._replace(text=None)
        _discard_past_calls(record, partial(_reaches, len(cut)))


def _longest_if_cut(value: object, is_cut: _IsCut) -> str | None:
    """The longest string in a value, if it seems cut. A limit that cut any of them left none longer."""
    longest = max(_texts(value), key=len, default="")
    return longest if len(longest) <= MAX_RESULT and is_cut(longest) else None


def _discard_replies(record: SpanRecord, is_cut: _IsCut) -> None:
    if reply := record.reply:
        if reply.text and is_cut(reply.text):
            record.reply = reply = reply._replace(text=None)
        # A structured output may come as the arguments of a call.
        if any(call.kind == "schema" and _has_cut(call.arguments, is_cut) for call in reply.requested_calls):
            record.reply = reply._replace(
                requested_calls=tuple(call._replace(arguments=None) for call in reply.requested_calls)
            )
    if record.claim_text and is_cut(record.claim_text):
        record.claim_text = None
    if record.structured_output and _has_cut(record.structured_output, is_cut):
        record.structured_output = None


def _discard_past_calls(record: SpanRecord, is_cut: _IsCut) -> None:
    """Keep only the name and id of each cut call in this turn's messages, which stand in for calls with no span."""
    if (history := record.history) and history.current_calls:
        calls = [
            PastCall(past.call._replace(arguments=None))
            if _has_cut((past.call.arguments, past.result), is_cut)
            else past
            for past in history.current_calls
        ]
        record.history = history._replace(current_calls=tuple(calls))


def _only_reads(call: ToolCallRecord, is_cut: _IsCut) -> bool:
    """Whether the call is a read, whose result is no evidence. The lost end of a name or a query could be a write."""
    if _has_cut((call.name, call.arguments), is_cut):
        return False
    profile = tool_profile(call.name)
    if profile.purpose == "read" or not may_vary(call.name, profile):
        return profile.purpose == "read"
    steps = steps_of(Input(call.name, profile, arguments_of(call) or {}, call.result, call.error), lambda _: None)
    return bool(steps) and all(step.purpose == "read" for step in steps)


def _content_events(span: Span) -> list[object]:
    """The attributes of the events that may hold messages. A stack trace is often cut, and is never read."""
    return [attributes for name, attributes in span.events() if name != "exception"]


def _texts(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, (list, tuple)):
            pending += item
        elif isinstance(item, (dict, Mapping)):
            pending += item.values()


def _has_cut(value: object, is_cut: _IsCut) -> bool:
    return is_cut(value) if isinstance(value, str) else any(map(is_cut, _texts(value)))


def _reaches(limit: int, text: str) -> bool:
    """Whether a known limit may have cut the text."""
    if len(text) >= limit:
        return True
    if text.isascii() or (len(text) + 1) * _MAX_CHARACTER_BYTES <= limit:
        return False
    units, size = _encoded_lengths(text)
    return units == limit or 0 <= limit - size < _MAX_CHARACTER_BYTES


def _lengths(text: str) -> Collection[int]:
    """The limits that would have left exactly this text."""
    if text.isascii():
        return (len(text),)
    units, size = _encoded_lengths(text)
    # A limit in bytes drops the whole of a character that it splits, which is likely as wide as the one before it.
    return len(text), units, *range(size, size + _encoded_lengths(text[-1])[1])


def _encoded_lengths(text: str) -> tuple[int, int]:
    """The text's length in UTF-16 units and in UTF-8 bytes."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2, len(text.encode("utf-8", "surrogatepass"))


def _is_unclosed(text: str) -> bool:
    """Whether the text starts as JSON or a Python repr, and stops short. A long one is judged by its two ends."""
    if not _JSON_START.match(text):
        return False
    if len(text) > MAX_RESULT:
        return not text[-20:].rstrip().endswith(("}", "]"))
    if text.endswith("}" if text[0] == "{" else ("}]", '"]', "']", "]]")):
        return False
    return text.count("{") + text.count("[") > text.count("}") + text.count("]")


def _seems_cut(shown_limits: Collection[int], text: str) -> bool:
    if len(text) < _MIN_MEASURED_LENGTH:
        return False
    if len(text) >= _MIN_INFERRED_LIMIT and _is_unclosed(text):
        return True
    if len(text) > MAX_RESULT:
        return False
    for length in _lengths(text):
        if length in _USUAL_LIMITS or length in shown_limits:
            return loaded(text) is None
    return False


def stops_mid_sentence(text: str) -> bool:
    return text[-1:].isalnum() or text.endswith((" ", ",", "-", "，", "、"))


def _reply_seems_cut(shown_limits: Collection[int], text: str) -> bool:
    if stops_mid_sentence(text) and len(text) <= _MAX_LOW_LIMIT and not _LOW_LIMITS.isdisjoint(_lengths(text)):
        return True
    return _seems_cut(shown_limits, text)
