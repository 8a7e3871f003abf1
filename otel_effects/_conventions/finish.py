"""Reads why a model stopped: to have tools called, because it was done, or before it could finish."""

from functools import lru_cache
from typing import Any, Literal, get_args

from otel_effects._classify.content import loaded
from otel_effects._conventions.truncation import stops_mid_sentence
from otel_effects._model.span import SpanRecord

_Finish = Literal["cut", "calls", "broken", "done", "unreported"]
# One output may have a reason for each of its items. The first of these that any item has decides.
_PRECEDENCE: tuple[_Finish, ...] = get_args(_Finish)

# In lower case, without `_` or `-`. The Responses API's "completed" is left out, since it also follows calls.
_FINISHES: dict[str, _Finish] = {
    **dict.fromkeys(("toolcalls", "toolcall", "tooluse", "functioncall", "functioncalls"), "calls"),
    # The provider has paused, and goes on when it is sent its own output.
    **dict.fromkeys(("pauseturn", "compaction"), "calls"),
    **dict.fromkeys(("stop", "endturn", "stopsequence"), "done"),
    **dict.fromkeys(("length", "maxtokens", "maxoutputtokens", "incomplete", "modelcontextwindowexceeded"), "cut"),
    # A filter or a fault broke the reply off.
    **dict.fromkeys(("contentfilter", "contentfiltered", "guardrailintervened", "refusal"), "broken"),
    **dict.fromkeys(("safety", "recitation", "blocklist", "prohibitedcontent", "spii", "continuation"), "broken"),
    **dict.fromkeys(("failed", "cancelled", "servertimeout", "schemaenforcementfailed"), "broken"),
    **dict.fromkeys(("maxmessages", "steered", "reasoningdeadlineexceeded"), "broken"),
    # The GenAI convention also writes this when no reason came, as with many whole replies under LangChain.
    "error": "unreported",
}
# The statuses of a response of the Responses API that stand for a reason.
UNFINISHED_STATUSES = ("incomplete", "failed", "cancelled")
_MAX_LENGTH = 200


def read_finish(reasons: Any, record: SpanRecord, *, stops_for_calls: bool = False) -> None:
    """Set `wants_calls` from a reason or a list of them, once the reply is read. A cut reply loses its text.

    `stops_for_calls` is for a provider that gives the same reason whether or not it asks for calls.
    """
    finish, reply = _finish_from(reasons), record.reply
    if finish == "calls":
        record.wants_calls = True
    elif finish == "done":
        # A call that `tool_choice` forced comes with "stop".
        if reply and reply.requested_calls and not all(call.hosted for call in reply.requested_calls):
            record.wants_calls = True
        elif not stops_for_calls:
            record.wants_calls = False
    elif finish:
        if finish == "cut":
            record.ending = "budget"
        _discard_unfinished(finish, record)


def read_run_finish(reasons: Any, record: SpanRecord) -> None:
    """A run's reply loses its text if it was cut. Of a list of its steps' reasons, the last is the reply's."""
    listed = loaded(reasons)
    _discard_unfinished(_finish_from(listed[-1] if listed and isinstance(listed, list | tuple) else reasons), record)


def _discard_unfinished(finish: _Finish | None, record: SpanRecord) -> None:
    reply = record.reply
    if finish in ("cut", "broken") or (finish == "unreported" and reply and stops_mid_sentence(reply.text or "")):
        record.reply, record.is_reply_cut = reply and reply._replace(text=None), True


def first_reason(reasons: Any) -> Any:
    """The reason of the first of several choices."""
    listed = loaded(reasons)
    return listed[0] if listed and isinstance(listed, list | tuple) else reasons


def _finish_from(reasons: Any) -> _Finish | None:
    if type(reasons) is str:
        return _finish_in(reasons) if len(reasons) <= _MAX_LENGTH else None
    if not isinstance(reasons, (list, tuple)):
        return None
    if len(reasons) == 1 and type(reasons[0]) is str and len(reasons[0]) <= _MAX_LENGTH:
        return _finish_of(reasons[0])
    found = [_finish_of(reason) for reason in reasons if type(reason) is str and len(reason) <= _MAX_LENGTH]
    return next((finish for finish in _PRECEDENCE if finish in found), None)


@lru_cache(64)
def _finish_in(text: str) -> _Finish | None:
    return _finish_from(loaded(text) or text.strip("[]()").replace("'", "").split(","))


@lru_cache(64)
def _finish_of(reason: str) -> _Finish | None:
    # An enum may be written with its class's name.
    word = reason.strip().rpartition(".")[2]
    # Gemini's, which also follows calls.
    return None if word == "STOP" else _FINISHES.get(word.lower().replace("_", "").replace("-", ""))
