"""Shapes by which a protocol says that the work goes on after the answer: MCP, A2A and Google's operations."""

from typing import Final

from otel_effects._classify.results import by_tool, errors, reports
from otel_effects._classify.results.fields import ResultFields, describe
from otel_effects._model.evidence import CallResult

_UNFINISHED: Final = ("submitted", "working", "input_required", "auth_required")


def mcp_result_type(fields: ResultFields) -> CallResult | None:
    """With `input_required` the server wants an answer from the client, which then repeats the call."""
    kind = fields.get("resulttype")
    if kind == "input_required":
        return reports.PENDING
    # Other APIs have a `resultType` too, with no content blocks beside it.
    is_an_extension = kind not in ("complete", "task") and fields.names.keys() <= {"resulttype", "content", "meta"}
    return reports.UNRECOGNISED if is_an_extension else None


def mcp_task(fields: ResultFields) -> CallResult | None:
    # A tracker's task has an id and a status too, but no time to live.
    is_task = not fields.names.keys().isdisjoint(("ttl", "ttlms", "pollinterval")) or fields.get("resulttype") == "task"
    if is_task and fields.get("status") == "completed" and (result := fields.member("result")):
        return fields.decode(result.mapping)  # the call has returned, perhaps with an error
    return _from_state(fields.get("status"), fields.explanation()) if is_task else None


def wrapped_task(fields: ResultFields) -> CallResult | None:
    task = fields.member("task") if fields.names.keys() <= {"task", "meta", "resulttype"} else None
    return fields.decode(task.mapping) if task else None


def a2a_task(fields: ResultFields) -> CallResult | None:
    status = fields.member("status")
    if status is None:
        return None
    message = status.member("message")
    return _from_state(status.get("state"), describe(message.get("parts")) if message else "")


def _from_state(state: object, why: str) -> CallResult | None:
    if not isinstance(state, str):
        return None
    state = state[:40].lower().removeprefix("task_state_").replace("-", "_")
    text = f"{state}: {why}" if why else state
    if state in ("failed", "rejected"):
        return errors.from_text(text)
    if state in by_tool.CANCELLED:
        return by_tool.cancellation(text)
    return reports.PENDING if state in _UNFINISHED else None


def google_operation(fields: ResultFields) -> CallResult | None:
    """JSON from protobuf leaves out `done` while it is false. Compute Engine's operations have a status instead."""
    name, done = fields.get("name"), fields.get("done")
    if (
        isinstance(name, str)
        and "operations/" in name
        and (done is False or fields.names.keys() <= {"name", "metadata"})
    ):
        return reports.PENDING
    is_running = "operationtype" in fields.names and fields.get("status") in ("PENDING", "RUNNING")
    return reports.PENDING if is_running or (done is False and len(fields.names) == 1) else None
