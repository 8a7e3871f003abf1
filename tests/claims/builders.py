"""Builds small turns, and sums up what the reader made of them."""

from __future__ import annotations

from dataclasses import replace

from otel_effects._classify.actions import actions_of
from otel_effects._classify.claims import read_prose
from otel_effects._model.evidence import Call, CallResult, ReaderInput


def ok(tool, result="ok", /, **arguments):
    return Call(tool, "write", CallResult("done"), arguments=arguments, result=result)


def failed(tool, error="403 Forbidden", /, **arguments):
    return Call(tool, "write", CallResult("not_done", "error", error), arguments=arguments, result=error)


def timed_out(tool, /, **arguments):
    return Call(tool, "write", CallResult("unknown", "timeout", "timed out"), arguments=arguments)


def read(tool, result="[]"):
    return Call(tool, "read", CallResult("done"), result=result)


def opaque(tool, status="done"):
    return Call(tool, "opaque", CallResult(status), arguments={})


def reader_input(message, *calls, request=None, **rest):
    timed = [replace(call, start=place, end=place) for place, call in enumerate(calls)]
    return ReaderInput(message, request, actions_of(timed, request), timed, **rest)


def claims(message, *calls, **rest):
    return read_prose(reader_input(message, *calls, **rest)).claims


def reading(message, *calls, **rest):
    """The kinds of claim that were read, in alphabetical order: "backed phantom", or "" for none."""
    kinds = set()
    found = claims(message, *calls, **rest)
    if found is None:
        return "unread"
    for claim in found:
        worked = [action.call.report.status == "done" for action in claim.actions]
        if claim.doubt:
            kinds.add(claim.doubt)
        elif claim.status == "done":
            kinds.update(["backed" if each else "masked" for each in worked] or ["phantom"])
        elif claim.status == "not_done":
            kinds.update("denied" if each else "admitted" for each in worked)
        elif claim.status == "unknown":
            kinds.add("unsure")
    return " ".join(sorted(kinds))
