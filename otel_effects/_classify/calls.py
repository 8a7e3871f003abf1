"""A framework's record of a call, read as a purpose and a report."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from otel_effects._classify.content import as_text, mapping, spoken
from otel_effects._classify.results import decode_error, decode_result
from otel_effects._classify.tools import tool_profile
from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Call, CallResult
from otel_effects._model.span_record import ClientCall, ToolCallRecord, ToolDefinition
from otel_effects._model.vocabulary import Purpose

NOT_CAPTURED = CallResult("unknown", "not_captured")
_EMPTY = CallResult("unknown", "empty_response")
_DONE = CallResult("done")
_NO_DEFINITION = ToolDefinition()
_STATE_KEYS = ("status", "state", "decision", "outcome", "conclusion")
_WRITING_QUERY = re.compile(
    r"""["'\s;(](?:insert into |update [\w."`\\]{1,100} set |delete from |(?:create|alter|drop) table |mutation[ {(])"""
)
_QUERY_LENGTH = 1000


def classify_call(
    use: ToolCallRecord,
    settings: Settings,
    definition: ToolDefinition | None = None,
    beneath: Sequence[ClientCall] = (),
    *,
    probed: bool = False,
) -> Call:
    definition = definition or _NO_DEFINITION
    description = use.description or definition.description
    purpose, why = settings.declared(use.name) or _purpose(use.name, description, definition.read_only, beneath)
    if purpose == "read" and "query" in use.name.lower() and _is_given_a_write(use, settings):
        purpose, why = "opaque", "it was given a query that writes"
    if probed and purpose == "opaque":
        purpose, why = "write", "it has a probe"
    call = Call(use.name, purpose, _DONE)
    call.result, call.description, call.call_id, call.why = use.result, description, use.call_id, why
    if use.error is not None:
        call.report = decode_error(use.error)
    if purpose == "read":
        return call

    call.arguments = arguments_of(use)
    call.critical = settings.critical.match(use.name)
    call.idempotent = definition.idempotent
    if use.result is None:
        if use.error is None:
            # Some instrumentations leave out a result of None. The arguments show that content is on.
            call.report = NOT_CAPTURED if call.arguments is None else _EMPTY
    elif use.error is None:
        call.report = decode_result(use.result, use.name)
        if call.report.error and _echoes_its_argument(call.report.error, call.arguments):
            call.report = _DONE
    elif (
        call.report.status == "not_done"
        and (told := decode_result(use.result, use.name)).error
        and told.status == "unknown"
    ):
        # The span says only that the call failed. The result says that it may have gone through.
        call.report = told
    if beneath and purpose == "write":
        call.report = _corrected(call.report, beneath)
    return call


def arguments_of(use: ToolCallRecord) -> Mapping[str, Any] | None:
    given = use.arguments
    if given is None or (isinstance(given, str) and spoken(given) is None):
        return None
    return mapping(given) or ({} if given in ("", "{}", {}) else {"input": given})


def _is_given_a_write(use: ToolCallRecord, settings: Settings) -> bool:
    query = as_text(use.arguments, _QUERY_LENGTH).lower()
    return not settings.declared(use.name) and _WRITING_QUERY.search(f" {query}") is not None


def _echoes_its_argument(error: str, arguments: Mapping[str, Any] | None) -> bool:
    """A call that sets a status to "rejected" gets that word back, and has not failed."""
    state = error.partition(":")[0].lower()
    return state != "error" and any(str((arguments or {}).get(key)).lower() == state for key in _STATE_KEYS)


def _purpose(
    name: str, description: str | None, read_only: bool | None, beneath: Sequence[ClientCall]
) -> tuple[Purpose, str]:
    purpose, why = tool_profile(name, description)[:2]
    if read_only:
        return "read", "its MCP hint says read-only"
    # A shell or a raw query may do anything, whatever this one call shows.
    if purpose == "opaque" and tool_profile(name, description).is_open_ended:
        return purpose, why
    if read_only is False:
        # False is also MCP's default, which many servers send for every tool.
        return ("opaque", "its MCP hint and its name disagree") if purpose == "read" else ("write", "its MCP hint")
    if beneath and purpose != "write":
        writes = {request.writes for request in beneath}
        if True in writes:
            return "write" if purpose == "opaque" else "opaque", "a request beneath it writes"
        if purpose == "opaque" and writes == {False}:
            return "read", "every request beneath it reads"
    return purpose, why


def _corrected(report: CallResult, beneath: Sequence[ClientCall]) -> CallResult:
    """What the requests under a write tool say, where that outweighs its result. They come in order."""
    # The last try at each target counts, since a tool may retry by itself.
    tries = {request.target: request for request in beneath if request.writes is not False}
    last = next((request for request in reversed(beneath) if request.writes is not False), None)
    if last is None:
        return report
    if last.report.status == "done":
        return last.report if report.reason == "not_captured" and last.conclusive else report
    if report.status == "not_done":
        # A framework may hide the cause, and a timeout beneath means that the write may have gone through.
        return last.report if last.report.status == "unknown" and last.report.error else report
    if last.report.error is None or report.error is not None:
        return report
    worked = [request for request in tries.values() if request.report.status == "done"]
    # A POST that worked may have been a search, and a failed commit undoes all that came before it.
    wrote = any(request.writes or request.conclusive for request in worked) and not last.target.startswith("commit")
    if not worked or (last.writes and not wrote):
        return last.report
    # One request worked and a later one failed. The second may be only a notification, a cache or an index.
    return CallResult("unknown", "other", resource_id=report.resource_id)
