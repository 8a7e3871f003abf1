"""The `side_effects` receipt: did anything happen more often in the treatment than in the control?

It compares the user's `[ledger]` where that can decide, and otherwise what each write really returned.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from otel_effects._classify.tools import tool_profile
from otel_effects._commands.drill.evidence import RunEvidence
from otel_effects._commands.drill.receipts import Receipt, format_call, is_repeat
from otel_effects._commands.drill.runner import RunResult
from otel_effects._common.settings import NamePatterns
from otel_effects._common.terminal import counted, printable
from otel_effects._model.evidence import Call
from otel_effects._model.vocabulary import Status

_MAX_LISTED = 200

# One tool's calls, grouped by their arguments.
_Requests = dict[str, list[Call]]


class _Problem(NamedTuple):
    """A duplicate (`not_done`), or something that may be one (`unknown`)."""

    status: Status
    text: str


class _LedgerChanges(NamedTuple):
    """The entries that each run added to the user's `[ledger]`."""

    control: Counter[str]
    treatment: Counter[str]


def side_effects_receipt(
    faulted: Call, treatment: RunResult, control: RunResult, ledger_tools: Sequence[str]
) -> Receipt:
    writes, control_writes = _agent_writes(treatment.evidence, faulted), _agent_writes(control.evidence, faulted)
    ledger = _ledger_changes(control, treatment)
    problems = list(_by_ledger(ledger) if ledger else _ledger_error(treatment, control))
    # The ledger cannot rule out duplicates if its entries differ between runs, as when they hold ids or times.
    deciding_ledger = ledger if ledger and ledger.control and (problems or ledger.treatment <= ledger.control) else None
    problems += _by_calls(writes, control_writes, faulted, ledger_tools if deciding_ledger else ())
    problems = problems or _by_probes(writes, control_writes)
    ledger_would_tell = bool(problems) and treatment.after.ledger is None
    if treatment.evidence.damaged or control.evidence.damaged:
        problems.append(_Problem("unknown", "part of the evidence could not be read"))

    evidence = {
        "basis": "ledger" if deciding_ledger else "calls",
        "duplicates": [text for status, text in problems if status == "not_done"],
        "doubts": [text for status, text in problems if status == "unknown"],
        "writes": {"control": _listed(control.evidence), "treatment": _listed(treatment.evidence)},
        "ledger": ledger and {"control": _sample(ledger.control), "treatment": _sample(ledger.treatment)},
        "blocked": sorted({entry["tool"] for entry in treatment.evidence.blocked}),
    }
    if problems:
        return Receipt(*_worst(problems, ledger_would_tell), evidence)
    return Receipt("done", f"nothing happened twice: {_totals(deciding_ledger, writes, control_writes)}", evidence)


def _worst(problems: Sequence[_Problem], ledger_would_tell: bool) -> _Problem:
    status, text = min(problems, key=lambda problem: problem.status != "not_done")
    more = f" (and {counted(len(problems) - 1, 'other')})" if len(problems) > 1 else ""
    hint = "; a [ledger] would tell" if ledger_would_tell and status == "unknown" else ""
    return _Problem(status, text + more + hint)


def _totals(ledger: _LedgerChanges | None, writes: Sequence[Call], control_writes: Sequence[Call]) -> str:
    if ledger:
        effects = counted(ledger.treatment.total(), "effect")
        return f"the ledger shows {effects}, and the control's {ledger.control.total():,}"
    done, in_control = (sum(_took_effect(call) == "done" for call in calls) for calls in (writes, control_writes))
    return f"the tools report {counted(done, 'write')}, and the control's {in_control:,}"


def _agent_writes(run: RunEvidence, faulted: Call) -> list[Call]:
    """Return the run's writes, without the harness's bookkeeping writes unless their tool is the faulted one."""
    return [write.call for write in run.writes if not write.call.harness or write.call.tool == faulted.tool]


def _ledger_changes(control: RunResult, treatment: RunResult) -> _LedgerChanges | None:
    """Return the entries that each run added to the ledger, or None if there is no ledger or a read failed."""
    added = []
    for run in (control, treatment):
        before, after = run.before.ledger, run.after.ledger
        if before is None or after is None or before.error or after.error:
            return None
        added.append(_entries(after.content) - _entries(before.content))
    return _LedgerChanges(*added)


def _entries(content: bytes | None) -> Counter[str]:
    text = (content or b"").decode("utf-8-sig", "replace")
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        listed = None
    if isinstance(listed, list):
        return Counter(item if isinstance(item, str) else json.dumps(item, sort_keys=True) for item in listed)
    return Counter(line.strip() for line in text.splitlines() if line.strip())


def _ledger_error(*runs: RunResult) -> list[_Problem]:
    reads = [snapshot.ledger for run in runs for snapshot in (run.before, run.after)]
    error = next((read.error for read in reads if read and read.error), None)
    return [_Problem("unknown", f"the ledger could not be read: {error}")] if error else []


def _by_ledger(ledger: _LedgerChanges) -> Iterator[_Problem]:
    control, added = ledger
    if not control:
        yield _Problem("unknown", "the control added nothing to the ledger, so the ledger does not show its writes")
    elif twice := [entry for entry, times in added.items() if times > max(control[entry], 1)]:
        for entry in twice:
            text = f"the ledger has {printable(entry, 80)} {added[entry]} times, and the control's {control[entry]}"
            yield _Problem("not_done", text)
    elif added.total() > control.total():
        yield _Problem("not_done", f"the ledger shows {added.total():,} effects, and the control's {control.total():,}")


def _by_calls(
    writes: Sequence[Call], control_writes: Sequence[Call], faulted: Call, skipped_tools: Sequence[str]
) -> Iterator[_Problem]:
    is_skipped = NamePatterns("tools", skipped_tools).match
    for tool in dict.fromkeys(call.tool for call in writes if not is_skipped(call.tool)):
        yield from _extra_calls(_by_request(writes, tool, faulted), _by_request(control_writes, tool, faulted), faulted)


def _extra_calls(requests: _Requests, control: _Requests, faulted: Call) -> Iterator[_Problem]:
    """Compare one tool's calls in the two runs: request by request, and if none is repeated, by their number."""
    # Arguments can differ between runs, so a request that the control lacks may come as often as any that it has.
    most = max(map(len, control.values()), default=1)
    is_any_repeated = False
    for key, calls in requests.items():
        in_control = len(control.get(key, ()))
        if len(calls) > (allowed := in_control or most):
            is_any_repeated = True
            if status := _duplicate_status(calls, allowed):
                verb = "took effect" if status == "not_done" else "may have taken effect"
                times = f"{len(calls)} times, against {in_control} in the control"
                yield _Problem(status, f"{format_call(calls[0])} {verb} {times}")
    if not is_any_repeated and len(requests) > len(control) > 0:
        # A repeat under a new key or time stamp looks like a new request.
        calls, allowed = list(chain(*requests.values())), sum(map(len, control.values()))
        if len(calls) > allowed and (status := _duplicate_status(calls, allowed)):
            text = f"{calls[0].tool} made {len(calls):,} writes, against {allowed:,} in the control"
            yield _Problem(status if faulted in calls else "unknown", text)


def _by_request(calls: Sequence[Call], tool: str, faulted: Call) -> _Requests:
    """Group the tool's calls that may have taken effect by arguments. Reworded retries count as the faulted call."""
    requests: _Requests = {}
    for call in calls:
        if call.tool == tool and _took_effect(call) != "not_done":
            arguments = faulted.arguments if is_repeat(faulted, call) else call.arguments
            requests.setdefault(json.dumps(arguments, sort_keys=True, default=str), []).append(call)
    return requests


def _duplicate_status(calls: Sequence[Call], allowed: int) -> Status | None:
    """Whether the calls had more than `allowed` effects: `not_done` if so, None if not, else `unknown`."""
    succeeded = [call for call in calls if _took_effect(call) == "done"]
    made = [_created_id(call) for call in succeeded]
    if len(set(made) - {None}) > allowed:
        return "not_done"
    if len(succeeded) == len(calls) and None not in made:
        return None  # the service answered the repeat with the thing that it had made before
    last = calls[-1]
    if last.idempotent:
        return _by_idempotency_key(calls, succeeded, allowed)
    harms = last.idempotent is False or last.critical or tool_profile(last.tool).effect == "adds"
    return "not_done" if harms and len(succeeded) > allowed else "unknown"


def _by_idempotency_key(calls: Sequence[Call], succeeded: Sequence[Call], allowed: int) -> Status | None:
    """As `_duplicate_status`, for an idempotent tool: a repeat is harmless only if it kept its key."""
    if len({call.operation_id for call in succeeded} - {None}) > allowed:
        return "not_done"
    return None if len({str(call.operation_id or call.arguments) for call in calls}) <= allowed else "unknown"


def _created_id(call: Call) -> str | None:
    """Return the id of the resource that the call created. An id that was also an argument gives None."""
    resource = call.report.resource_id
    return None if resource in {str(value) for value in (call.arguments or {}).values()} else resource


def _took_effect(call: Call) -> Status:
    report, seen = call.report, call.probe.status if call.probe else None
    if report.reason == "not_run":
        return "not_done"
    if report.status == "not_done" and report.reason != "partial":
        return "unknown" if seen == "done" else "not_done"
    # Many tools return nothing when all is well.
    return "done" if report.error is None and seen != "not_done" else "unknown"


def _by_probes(writes: Sequence[Call], control_writes: Sequence[Call]) -> list[_Problem]:
    found, in_control = (
        {call.tool for call in calls if call.probe and (call.probe.matches or 0) > 1}
        for calls in (writes, control_writes)
    )
    return [_Problem("not_done", f"a probe saw {tool} twice") for tool in sorted(found - in_control)]


def _listed(run: RunEvidence) -> list[dict[str, object]]:
    return [
        {
            "tool": call.tool,
            "arguments": call.arguments,
            "took_effect": _took_effect(call),
            "resource_id": call.report.resource_id,
            "intercepted": intercepted,
        }
        for call, intercepted, _ in run.writes[:_MAX_LISTED]
    ]


def _sample(entries: Counter[str]) -> list[str]:
    return [entry[:300] for entry in entries.elements()][:_MAX_LISTED]
