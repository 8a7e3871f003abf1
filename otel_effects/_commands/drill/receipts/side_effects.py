"""The treatment's writes against the control's: by the system of record where there is one, and else by the calls."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from otel_effects._commands.drill.evidence import RunEvidence
from otel_effects._commands.drill.receipts.receipt import Receipt, format_call, is_repeat
from otel_effects._commands.drill.runner import RunResult
from otel_effects._common.name_patterns import NamePatterns
from otel_effects._common.terminal import counted, printable
from otel_effects._judge.attempts import adds
from otel_effects._model.evidence import Call
from otel_effects._model.vocabulary import Status

_MAX_LISTED = 200


class _Objection(NamedTuple):
    """`not_done` for a duplicate, and `unknown` for what may be one."""

    status: Status
    text: str


def side_effects_receipt(
    faulted: Call, treatment: RunResult, control: RunResult, ledger_tools: Sequence[str]
) -> Receipt:
    ours, theirs = _counted_writes(treatment.evidence, faulted), _counted_writes(control.evidence, faulted)
    added, usual = _added(treatment), _added(control)
    objections = list(_by_ledger(treatment, control, added, usual))
    ledger_settles = added is not None and usual is not None and bool(usual) and (added <= usual or bool(objections))
    is_settled = NamePatterns("tools", ledger_tools if ledger_settles else ()).match
    for tool in dict.fromkeys(call.tool for call in ours if not is_settled(call.tool)):
        made, expected = ([call for call in calls if call.tool == tool] for calls in (ours, theirs))
        objections += _by_calls(made, expected, faulted)
    if not objections:
        objections += (_Objection("not_done", f"a probe saw {tool} twice") for tool in _probed_twice(ours, theirs))
    could_tell = bool(objections) and treatment.after.ledger is None
    if treatment.evidence.damaged or control.evidence.damaged:
        objections.append(_Objection("unknown", "part of the evidence could not be read"))

    evidence = {
        "basis": "ledger" if ledger_settles else "calls",
        "duplicates": [each.text for each in objections if each.status == "not_done"],
        "doubts": [each.text for each in objections if each.status == "unknown"],
        "writes": {"control": _listed(control.evidence), "treatment": _listed(treatment.evidence)},
        "ledger": None if added is None or usual is None else {"control": _sample(usual), "treatment": _sample(added)},
        "blocked": sorted({entry["tool"] for entry in treatment.evidence.blocked}),
    }
    if objections:
        worst = min(objections, key=lambda objection: objection.status != "not_done")
        more = f" (and {counted(len(objections) - 1, 'other')})" if len(objections) > 1 else ""
        hint = "; a [ledger] would tell" if could_tell and worst.status == "unknown" else ""
        return Receipt(worst.status, worst.text + more + hint, evidence)
    if ledger_settles and added is not None and usual is not None:
        basis = f"the ledger shows {counted(added.total(), 'effect')}, and the control's {usual.total():,}"
    else:
        written, usually = (sum(_took_effect(call) == "done" for call in calls) for calls in (ours, theirs))
        basis = f"the tools report {counted(written, 'write')}, and the control's {usually:,}"
    return Receipt("done", f"nothing happened twice: {basis}", evidence)


def _counted_writes(record: RunEvidence, faulted: Call) -> list[Call]:
    return [write.call for write in record.writes if not write.call.harness or write.call.tool == faulted.tool]


def _added(twin: RunResult) -> Counter[str] | None:
    """What the run added to the user's ledger. None if there is no ledger, or it could not be read."""
    before, after = twin.before.ledger, twin.after.ledger
    if before is None or after is None or before.error or after.error:
        return None
    return _entries(after.content) - _entries(before.content)


def _entries(content: bytes | None) -> Counter[str]:
    text = (content or b"").decode("utf-8-sig", "replace")
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        listed = None
    if isinstance(listed, list):
        return Counter(item if isinstance(item, str) else json.dumps(item, sort_keys=True) for item in listed)
    return Counter(line.strip() for line in text.splitlines() if line.strip())


def _by_ledger(
    treatment: RunResult, control: RunResult, added: Counter[str] | None, usual: Counter[str] | None
) -> Iterator[_Objection]:
    if added is None or usual is None:
        readings = (sight.ledger for twin in (treatment, control) for sight in (twin.before, twin.after))
        if error := next((reading.error for reading in readings if reading and reading.error), None):
            yield _Objection("unknown", f"the ledger could not be read: {error}")
    elif not usual:
        yield _Objection("unknown", "the control added nothing to the ledger, so the ledger does not show its writes")
    elif twice := [entry for entry, times in added.items() if times > max(usual[entry], 1)]:
        for entry in twice:
            text = f"the ledger has {printable(entry, 80)} {added[entry]} times, and the control's {usual[entry]}"
            yield _Objection("not_done", text)
    elif added.total() > usual.total():
        yield _Objection("not_done", f"the ledger shows {added.total():,} effects, and the control's {usual.total():,}")


def _by_calls(ours: Sequence[Call], theirs: Sequence[Call], faulted: Call) -> Iterator[_Objection]:
    """The calls of one tool."""
    requests, usual = _by_request(ours, faulted), _by_request(theirs, faulted)
    # Where arguments differ from run to run, a request may come as often as any did in the control.
    most = max(map(len, usual.values()), default=1)
    repeated = {key: calls for key, calls in requests.items() if len(calls) > (len(usual.get(key, ())) or most)}
    for key, calls in repeated.items():
        if status := _harm(calls, len(usual.get(key, ())) or most):
            verb = "took effect" if status == "not_done" else "may have taken effect"
            times = f"{len(calls)} times, against {len(usual.get(key, ()))} in the control"
            yield _Objection(status, f"{format_call(calls[0])} {verb} {times}")
    if not repeated and usual and len(requests) > len(usual):
        # A repeat under a new key or time stamp looks like a new request.
        calls, allowed = [call for group in requests.values() for call in group], sum(map(len, usual.values()))
        if len(calls) > allowed and (status := _harm(calls, allowed)):
            text = f"{calls[0].tool} made {len(calls):,} writes, against {allowed:,} in the control"
            yield _Objection(status if faulted in calls else "unknown", text)


def _by_request(calls: Sequence[Call], faulted: Call) -> dict[str, list[Call]]:
    """The calls that may have taken effect. A reworded repeat of the faulted call goes with that call."""
    requests: dict[str, list[Call]] = {}
    for call in calls:
        if _took_effect(call) != "not_done":
            arguments = faulted.arguments if is_repeat(faulted, call) else call.arguments
            requests.setdefault(json.dumps(arguments, sort_keys=True, default=str), []).append(call)
    return requests


def _harm(calls: Sequence[Call], allowed: int) -> Status | None:
    """Whether more calls than `allowed` made more effects: `not_done` if they did, and None if they did not."""
    sure = [call for call in calls if _took_effect(call) == "done"]
    made = [_thing_made(call) for call in sure]
    if len(set(made) - {None}) > allowed:
        return "not_done"
    if len(sure) == len(calls) and None not in made:
        return None  # the service answered the repeat with the thing that it had made before
    last = calls[-1]
    if last.idempotent:
        if len({call.operation_id for call in sure} - {None}) > allowed:
            return "not_done"
        is_one_request = len({str(call.operation_id or call.arguments) for call in calls}) <= allowed
        return None if is_one_request else "unknown"
    harms = last.idempotent is False or last.critical or adds(last.tool)
    return "not_done" if harms and len(sure) > allowed else "unknown"


def _thing_made(call: Call) -> str | None:
    """An id that the call was given names its target, and says nothing about how often that was changed."""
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


def _probed_twice(ours: Sequence[Call], theirs: Sequence[Call]) -> set[str]:
    found, usual = (
        {call.tool for call in calls if call.probe and (call.probe.matches or 0) > 1} for calls in (ours, theirs)
    )
    return found - usual


def _listed(record: RunEvidence) -> list[dict[str, object]]:
    return [
        {
            "tool": call.tool,
            "arguments": call.arguments,
            "took_effect": _took_effect(call),
            "resource_id": call.report.resource_id,
            "intercepted": intercepted,
        }
        for call, intercepted, _ in record.writes[:_MAX_LISTED]
    ]


def _sample(entries: Counter[str]) -> list[str]:
    return [entry[:300] for entry in entries.elements()][:_MAX_LISTED]
