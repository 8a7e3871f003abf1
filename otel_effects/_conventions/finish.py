"""Reads why a model stopped: to have tools called, because it was done, or on its token limit."""

from functools import lru_cache
from typing import Any, Literal

from otel_effects._classify.content import loaded
from otel_effects._model.span import SpanRecord

_Finish = Literal["calls", "done", "cut"]

# In lower case, without `_` or `-`. The Responses API's "completed" is left out, since it also follows calls.
_FINISHES: dict[str, _Finish] = {
    **dict.fromkeys(("toolcalls", "toolcall", "tooluse", "functioncall", "functioncalls", "pauseturn"), "calls"),
    **dict.fromkeys(("stop", "endturn", "stopsequence"), "done"),
    **dict.fromkeys(("length", "maxtokens", "maxoutputtokens", "incomplete", "modelcontextwindowexceeded"), "cut"),
}
_MAX_LENGTH = 200


def read_finish(reasons: Any, record: SpanRecord, *, stops_for_calls: bool = False) -> None:
    """Set `wants_calls` from a reason or a list of them, once the reply is read. A cut reply loses its text.

    `stops_for_calls` is for a provider that gives the same reason whether or not it asks for calls.
    """
    if type(reasons) is str:
        finish = _finish_in(reasons) if len(reasons) <= _MAX_LENGTH else None
    else:
        finish = _finish_of_all(reasons)
    reply = record.reply
    if finish == "calls":
        record.wants_calls = True
    elif finish == "cut":
        record.ending = "budget"
        record.reply = reply and reply._replace(text=None)
    elif finish == "done":
        # A call that `tool_choice` forced comes with "stop".
        if reply and reply.requested_calls and not all(call.hosted for call in reply.requested_calls):
            record.wants_calls = True
        elif not stops_for_calls:
            record.wants_calls = False


def first_reason(reasons: Any) -> Any:
    """The reason of the first of several choices."""
    listed = loaded(reasons)
    return listed[0] if listed and isinstance(listed, list | tuple) else reasons


def _finish_of_all(reasons: Any) -> _Finish | None:
    """One output may have a reason for each of its items. Any item that was cut or is a call decides."""
    if not isinstance(reasons, (list, tuple)):
        return None
    if len(reasons) == 1 and type(reasons[0]) is str and len(reasons[0]) <= _MAX_LENGTH:
        return _finish_of(reasons[0])
    found = [_finish_of(reason) for reason in reasons if type(reason) is str and len(reason) <= _MAX_LENGTH]
    return "cut" if "cut" in found else "calls" if "calls" in found else "done" if "done" in found else None


@lru_cache(64)
def _finish_in(text: str) -> _Finish | None:
    return _finish_of_all(loaded(text) or text.strip("[]()").replace("'", "").split(","))


@lru_cache(64)
def _finish_of(reason: str) -> _Finish | None:
    # An enum may be written with its class's name.
    word = reason.strip().rpartition(".")[2]
    # Gemini's, which also follows calls.
    return None if word == "STOP" else _FINISHES.get(word.lower().replace("_", "").replace("-", ""))
