"""The one classifier of a tool call, from a span or the gate's transcript: what it was for, and how it went."""

from collections.abc import Mapping, Sequence
from typing import Any

from otel_effects._classify.call_results import UNSEEN, classify_result
from otel_effects._classify.content import as_text, mapping, spoken
from otel_effects._classify.inputs.readers import Input, may_vary, steps_of
from otel_effects._classify.results import decode_error
from otel_effects._classify.results.reports import DONE, UNRECOGNISED, is_failure
from otel_effects._classify.tools import ToolProfile, tool_profile
from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Call, CallResult, Step
from otel_effects._model.span import ClientCall, ToolCallRecord, ToolDefinition
from otel_effects._model.vocabulary import Purpose

_NO_DEFINITION = ToolDefinition()
MAX_LOOK_UP = 300

_HINT_READS, _HINT_WRITES, _HINT_DISAGREES = (
    "its MCP hint says read-only",
    "its MCP hint",
    "its MCP hint and its name disagree",
)
_REQUEST_WRITES, _REQUESTS_READ = "a request beneath it writes", "every request beneath it reads"
# The reasons for a purpose that rest on more than the call itself.
FROM_SPANS = frozenset((_HINT_READS, _HINT_WRITES, _HINT_DISAGREES, _REQUEST_WRITES, _REQUESTS_READ))


def classify_call(
    record: ToolCallRecord,
    settings: Settings,
    definition: ToolDefinition | None = None,
    client_calls: Sequence[ClientCall] = (),
    *,
    probed: bool = False,
    returned: object = UNSEEN,
) -> Call:
    """Return a tool call's purpose and result. `client_calls` are the HTTP and database calls that it made, in order.

    `returned` is the result itself, for a caller that has it and not only the text in `record`.
    """
    definition = definition or _NO_DEFINITION
    description = record.description or definition.description
    profile, declared = tool_profile(record.name, description), settings.declared(record.name)
    purpose, why = declared or _purpose_of_tool(profile, definition.read_only, client_calls)
    arguments, steps = None, list[Step]()
    if not (declared or definition.read_only or probed) and may_vary(record.name, profile):
        arguments = arguments_of(record)
        steps = steps_of(Input(record.name, profile, arguments or {}, record.result, record.error), settings.declared)
    if steps:
        deciding = min(steps, key=_rank)
        if deciding.purpose == "read" and any(client_call.writes for client_call in client_calls):
            steps = []  # what the call did outweighs what its input seemed to say
        else:
            purpose, why = deciding.purpose, deciding.why
    if probed and purpose == "opaque":
        purpose, why = "write", "it has a probe"
    call = Call(record.name, purpose, DONE, result=record.result, description=description, call_id=record.call_id)
    call.why, call.steps = why, tuple(filter(_may_be_claimed, steps))
    if purpose == "read":
        _fill_in_read(call, record, steps, arguments)
    else:
        call.arguments, call.idempotent = arguments or arguments_of(record), definition.idempotent
        call.critical = _is_critical(record.name, steps, settings)
        _fill_in_report(call, record, steps, client_calls, returned)
    return call


def may_write(tool: str, settings: Settings) -> bool:
    """Whether the tool may write, going only by the settings and its name."""
    declared = settings.declared(tool)
    return (declared[0] if declared else tool_profile(tool).purpose) != "read"


def arguments_of(record: ToolCallRecord) -> Mapping[str, Any] | None:
    """The arguments by name, or None if they were not captured. A lone unnamed argument is named `input`."""
    given = record.arguments
    if given is None or (isinstance(given, str) and spoken(given) is None):
        return None
    return mapping(given) or ({} if given in ("", "{}", {}) else {"input": given})


def _rank(step: Step) -> tuple[bool, ...]:
    """Sorts first the step that gives a call its purpose: a write that others see, and last of all a plain read."""
    return step.purpose != "write", step.purpose == "read", step.is_local, step.check is None


def _may_be_claimed(step: Step) -> bool:
    """No claim can be about a step such as `echo`."""
    return step.purpose != "read" or bool(step.name or step.arguments)


def _is_critical(tool: str, steps: Sequence[Step], settings: Settings) -> bool:
    remote_writes = (step.name for step in steps if step.purpose == "write" and not step.is_local)
    return any(map(settings.critical.match, (tool, *remote_writes)))


def _fill_in_read(
    call: Call, record: ToolCallRecord, steps: Sequence[Step], arguments: Mapping[str, Any] | None
) -> None:
    call.looked_up = None if record.arguments is None else as_text(record.arguments, MAX_LOOK_UP)
    own_report = _report_of_steps(steps, "read") if steps else None
    call.report = own_report or (DONE if record.error is None else decode_error(record.error))
    # A finding may be about a check, and shows its command.
    call.arguments = arguments if any(step.check for step in steps) else None


def _fill_in_report(
    call: Call, record: ToolCallRecord, steps: Sequence[Step], client_calls: Sequence[ClientCall], returned: object
) -> None:
    """Set how a call that may write went: as its steps report, or else by its result and its client calls."""
    call.is_from_result = record.result is not None and record.error is None and not client_calls
    if steps and (own_report := _report_of_steps(steps, call.purpose)):
        call.report = own_report
        return
    if returned is UNSEEN and (record.result is not None or (record.error is None and call.arguments is not None)):
        # Some instrumentations leave out a result of None. The arguments show that content is being captured.
        returned = record.result
    writes = [step for step in steps if step.purpose == "write"]
    name, given = (writes[0].name, writes[0].arguments) if len(writes) == 1 else (record.name, call.arguments)
    call.report = classify_result(name, given, returned, record.error)
    if len(steps) > 1 and call.report.reason == "partial":
        call.steps = tuple(step._replace(report=UNRECOGNISED) for step in call.steps)  # it does not say which failed
    if client_calls and call.purpose == "write":
        call.report = _weigh_client_calls(call.report, client_calls)


def _report_of_steps(steps: Sequence[Step], purpose: Purpose) -> CallResult | None:
    """The first failure among steps that have reports of their own, or else the least certain of the call's kind."""
    reports = [step.report for step in steps if step.report and step.purpose == purpose]
    failures = (step.report for step in steps if step.report and is_failure(step.report))
    least_certain = min(reports, key=lambda report: (report.status == "done", not report.assumed), default=None)
    return next(failures, least_certain)


def _purpose_of_tool(
    profile: ToolProfile, read_only: bool | None, client_calls: Sequence[ClientCall]
) -> tuple[Purpose, str]:
    if read_only:
        return "read", _HINT_READS
    purpose = profile.purpose
    if profile.is_open_ended:
        return purpose, profile.why
    if read_only is False:
        # False is also MCP's default, which many servers send for every tool.
        return ("opaque", _HINT_DISAGREES) if purpose == "read" else ("write", _HINT_WRITES)
    if client_calls and purpose != "write":
        writes = {client_call.writes for client_call in client_calls}
        if True in writes:
            return "write" if purpose == "opaque" else "opaque", _REQUEST_WRITES
        if purpose == "opaque" and writes == {False}:
            return "read", _REQUESTS_READ
    return purpose, profile.why


def _weigh_client_calls(result: CallResult, client_calls: Sequence[ClientCall]) -> CallResult:
    """The result of a write, corrected where the HTTP and database calls that it made say otherwise."""
    writing = [client_call for client_call in client_calls if client_call.writes is not False]
    if not writing:
        return result
    last = writing[-1]
    if last.report.status == "done":
        return last.report if result.reason == "not_captured" and last.conclusive else result
    if result.status == "not_done":
        # A framework may hide the cause, and a timeout beneath means that the write may have gone through.
        return last.report if last.report.status == "unknown" and last.report.error else result
    if last.report.error is None or result.error is not None:
        return result
    # If an earlier call wrote, the one that failed may be only a notification, a cache or an index.
    return CallResult("unknown", "other", resource_id=result.resource_id) if _wrote_earlier(writing) else last.report


def _wrote_earlier(writing: Sequence[ClientCall]) -> bool:
    """Whether the tool may have done its job before its last client call failed."""
    # The last try at each target counts, since a tool may retry by itself.
    last_tries = {client_call.target: client_call for client_call in writing}.values()
    worked, failed = [each for each in last_tries if each.report.status == "done"], writing[-1]
    if not failed.writes:
        return bool(worked)
    # A POST that worked may have been a search, and a failed commit undoes all that came before it.
    return any(each.writes or each.conclusive for each in worked) and not failed.target.startswith("commit")
