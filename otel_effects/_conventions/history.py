"""Reduces a model's input messages to a `MessageHistory`.

Each model call of a turn is given the messages of the call before it, and a few more. `HistoryReader` remembers how far
it has read, so that a turn costs what its conversation is long, and not that much again at each step.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from otel_effects._classify.content import as_text, loaded, spoken
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.budget import size_of
from otel_effects._conventions import quirks
from otel_effects._conventions.messages import Message, parse_messages
from otel_effects._model.span import UNNAMED_TOOL, MessageHistory, PastCall, RequestedCall

# A history is held until its turn ends, so it keeps only the start of each text, and only the latest calls.
MAX_TEXT_LENGTH = 2_000
_MAX_ARGUMENTS = 32
_MAX_CALLS = 200
_MAX_EARLIER_CALLS_WITH_TEXT = 24
_MAX_OLD_RESULT_LENGTH = 120
# Far above any model's context. Only images and files make a history this long, and those parse quickly.
MAX_HISTORY_LENGTH = 16_000_000
# A shorter history is parsed again as quickly as it is remembered.
_MIN_REMEMBERED_LENGTH = 1_500
_MIN_REMEMBERED_MESSAGES = 8
# How many agents of one trace can be followed at once.
_MAX_CHECKPOINTS = 8

UNREADABLE = MessageHistory(is_cut=True)


def history_of(messages: Sequence[Message]) -> MessageHistory | None:
    return _Builder().extended(messages) if messages else None


class _Builder:
    """Pairs each call with its result, and splits the calls at the user's latest message."""

    def __init__(self) -> None:
        self._user_message: str | None = None
        self._turns = self._turn_start = self._batch_start = self._opening = 0
        self._replied = self._has_results = self._interrupts = False
        self._ends_with_reply = self._is_compacted = False
        self._calls: list[PastCall] = []
        self._earlier: tuple[PastCall, ...] = ()
        # By call id, the indexes of the calls that have no result yet.
        self._pending: dict[str | None, list[int]] = {}

    def extended(self, messages: Iterable[Message]) -> MessageHistory:
        """Take the next messages, and return the history so far. Calls that did not change stay the same objects."""
        calls, old_start = self._calls, self._turn_start
        first_changed = len(calls)
        for message in messages:
            if message.requested_calls or message.tool_results:
                first_changed = min(first_changed, self._add_calls(message))
            if message.is_compaction:
                self._is_compacted = True
            role = message.role
            if role == "user":
                self._ends_with_reply = False
                if not (message.tool_results or (message.text or "").startswith(quirks.REPLAYED_MESSAGE)):
                    self._user_message, self._turn_start = message.text, len(calls)
                    self._batch_start, self._interrupts = len(calls), self._has_results
                    self._opening = self._opening or hash(message.text)
                    self._turns += self._replied
                    self._replied = False
            elif role != "system" and role != "developer":
                self._replied = True
                self._has_results = bool(message.tool_results)
                self._ends_with_reply = role == "assistant" and bool(message.text) and not message.requested_calls
        start = self._turn_start
        if start != old_start or first_changed < start:
            self._earlier = _summary_of_earlier(calls[:start])
        start = max(start, len(calls) - _MAX_CALLS)
        for index in range(max(start, first_changed), len(calls)):
            calls[index] = _shortened(calls[index])
        request = spoken(self._user_message)
        self._user_message = request = request and request[:MAX_TEXT_LENGTH]
        current = tuple(calls[start:])
        return MessageHistory(
            request,
            self._turns,
            self._earlier,
            current,
            self._is_compacted,
            False,
            self._ends_with_reply,
            self._interrupts,
            self._opening,
        )

    def _oldest_unanswered(self) -> list[int] | None:
        """The entry in `_pending` of the first call with no result, among those that the model asked for last."""
        for past in self._calls[self._batch_start :]:
            if not past.call.hosted and (indexes := self._pending.get(past.call.call_id)):
                return indexes
        return None

    def _add_calls(self, message: Message) -> int:
        """Note a message's calls and results. Return the index of the first call that it answered, if any."""
        calls, pending = self._calls, self._pending
        if message.requested_calls and self._has_results:
            self._batch_start = len(calls)
        self._has_results = bool(message.tool_results)
        for call in message.requested_calls:
            pending.setdefault(call.call_id, []).append(len(calls))
            calls.append(PastCall(call))
        first_answered = len(calls)
        for call_id, result, failed in message.tool_results:
            # Some instrumentations lose a result's id, or give a call an id of another kind. Results come in order.
            if indexes := pending.get(call_id) or self._oldest_unanswered():
                # Gemini's calls have no ids and are answered in order. Other providers may reuse an id.
                index = indexes.pop(0 if call_id is None else -1)
                calls[index] = PastCall(calls[index].call, result, failed)
                first_answered = min(first_answered, index)
            elif call_id and (not calls or calls[-1].call.name == UNNAMED_TOOL):
                # The provider holds the calls, and is sent only their results.
                calls.append(PastCall(RequestedCall(UNNAMED_TOOL, call_id), result, failed))
        return first_answered


def _shortened(past: PastCall) -> PastCall:
    call, result, failed = past
    arguments = call.arguments
    if arguments and size_of((arguments,)) > MAX_TEXT_LENGTH:
        call = call._replace(arguments=_shortened_arguments(loaded(arguments) or arguments))
    return PastCall(call, None if result is None else as_text(result, MAX_TEXT_LENGTH), failed)


def _shortened_arguments(arguments: Any) -> Any:
    """Cut each long argument by itself, so that a file's content does not push out its path."""
    if not isinstance(arguments, Mapping):
        return _shortened_value(arguments)
    items = list(arguments.items())
    if len(items) > _MAX_ARGUMENTS:
        others = as_text(dict(items[_MAX_ARGUMENTS - 1 :]), MAX_HISTORY_LENGTH)
        items[_MAX_ARGUMENTS - 1 :] = [("others", _digest(others))]
    return {name: value if size_of((value,)) <= MAX_TEXT_LENGTH else _shortened_value(value) for name, value in items}


def _shortened_value(value: Any) -> str:
    """A digest stands for what is cut, or two writes that differ only there would pass for a duplicate."""
    text = as_text(value, MAX_HISTORY_LENGTH)
    return text if len(text) <= MAX_TEXT_LENGTH else f"{text[: MAX_TEXT_LENGTH - 9]} {_digest(text)}"


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode('utf-8', 'surrogatepass')):08x}"


def _summary_of_earlier(calls: list[PastCall]) -> tuple[PastCall, ...]:
    """Keep less of a call the older it is. Of the oldest only the tools' names remain, which is enough for a recap."""
    oldest, kept = calls[:-_MAX_CALLS], calls[-_MAX_CALLS:]
    old, latest = kept[:-_MAX_EARLIER_CALLS_WITH_TEXT], kept[-_MAX_EARLIER_CALLS_WITH_TEXT:]
    tools = {call.name: call.kind for call, _, failed in oldest if not failed}
    return (
        *[PastCall(RequestedCall(name, kind=kind)) for name, kind in tools.items()],
        *[
            PastCall(
                RequestedCall(call.name, call.call_id, None, call.hosted, call.kind),
                None if result is None else as_text(result, _MAX_OLD_RESULT_LENGTH),
                failed,
            )
            for call, result, failed in old
        ],
        *map(_shortened, latest),
    )


class _Checkpoint(NamedTuple):
    # A list of messages, or their JSON without its closing bracket. JSON is in two parts, so no step copies it all.
    head: Any
    tail: Any
    size_bytes: int
    # What has been read from them.
    builder: _Builder


def _weigh(checkpoints: list[_Checkpoint]) -> int:
    # A builder's calls can take as much again as the messages that they came from.
    return 2 * sum([checkpoint.size_bytes for checkpoint in checkpoints])


class HistoryReader:
    """Reads input messages, skipping those that it has read before in the same trace. Not thread-safe.

    The result never depends on what it remembers: messages are skipped only if they are exactly the same.
    """

    def __init__(self, max_bytes: int) -> None:
        self._by_trace: BoundedMap[int, list[_Checkpoint]] = BoundedMap(max_bytes, weigh=_weigh)

    def read(self, trace_id: int, messages: Any) -> MessageHistory | None:
        """Read a JSON text or a structured value. Plain text is no history, and broken JSON is `UNREADABLE`."""
        if isinstance(messages, str):
            if len(messages) > MAX_HISTORY_LENGTH:
                return UNREADABLE
            if len(messages) < _MIN_REMEMBERED_LENGTH:
                return _read_whole(messages, _Builder())
        elif not isinstance(messages, list | tuple) or len(messages) < _MIN_REMEMBERED_MESSAGES:
            return history_of(parse_messages(messages))
        checkpoints = self._by_trace.take(trace_id) or []
        history = (_read_text if isinstance(messages, str) else _read_list)(checkpoints, messages)
        del checkpoints[:-_MAX_CHECKPOINTS]
        if checkpoints and _weigh(checkpoints) <= self._by_trace.capacity:
            self._by_trace.put(trace_id, checkpoints)
        return history

    def forget(self, trace_id: int) -> None:
        self._by_trace.take(trace_id)


def _read_text(checkpoints: list[_Checkpoint], text: Any) -> MessageHistory | None:
    """Go on from the checkpoint that `text` continues, if any, and put a new one in its place."""
    history: MessageHistory | None
    for index, (head, tail, _, builder) in enumerate(checkpoints):
        if isinstance(head, str) and text.startswith(tail, len(head)) and text.startswith(head):
            # The 0 stands for the known messages, so that the rest must be just what may follow an item of an array.
            rest = loaded("[0 " + text[len(head) + len(tail) :], MAX_HISTORY_LENGTH)
            if rest is not None:
                del checkpoints[index]
                history = builder.extended(parse_messages(rest))
                break
    else:
        head, builder = text[:-1], _Builder()
        history = _read_whole(text, builder)
    if history and history is not UNREADABLE and text[-1] == "]":
        checkpoints.append(_Checkpoint(head, text[len(head) : -1], text.__sizeof__(), builder))
    return history


def _read_list(checkpoints: list[_Checkpoint], items: Any) -> MessageHistory | None:
    """As `_read_text`, for a list or a tuple."""
    index = next((at for at, known in enumerate(checkpoints) if items[: len(known.head)] == known.head), None)
    known, _, size, builder = ((), (), 0, _Builder()) if index is None else checkpoints.pop(index)
    rest = items[len(known) :]
    messages = parse_messages(rest)
    if not (known or messages):
        return None
    checkpoints.append(_Checkpoint(items, (), size + size_of(rest), builder))
    return builder.extended(messages)


def _read_whole(text: str, builder: _Builder) -> MessageHistory | None:
    items = loaded(text, MAX_HISTORY_LENGTH)
    if items is None:
        return UNREADABLE if text[:100].lstrip().startswith(("[", "{")) else None
    messages = parse_messages(items)
    return builder.extended(messages) if messages else None
