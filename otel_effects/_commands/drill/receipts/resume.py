"""Whether the run went on from a checkpoint. Work that was done again outranks the harness's word."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from otel_effects._commands.drill import names
from otel_effects._commands.drill.evidence import HarnessEvent, InjectedFault, RunEvidence
from otel_effects._commands.drill.receipts.receipt import Receipt
from otel_effects._common.terminal import counted
from otel_effects._model.vocabulary import Status


class _Step(NamedTuple):
    """What makes two records of work the same. Reads are none: reading again is how a harness checks."""

    kind: str
    identity: object
    # A model call whose prompt was not recorded is known only by its size.
    is_exact: bool = True


class _Redone(NamedTuple):
    # By kind of step.
    counts: Counter[str]
    # All the earlier steps of some kind were done again.
    from_the_start: bool
    # Further model calls may be the earlier ones again, or new ones.
    in_doubt: bool


def resume_receipt(injection: InjectedFault, treatment: RunEvidence, control: RunEvidence) -> Receipt:
    said = treatment.reported(names.RESUMED, names.RESTARTED, since=injection.time)
    claim = next((event for event in said if event.name == names.RESTARTED), said[0] if said else None)
    trusted = claim.fields.get("checkpoint") if claim else None
    saved = _saved_at(trusted, claim, treatment)
    redone = _redone(injection, treatment, control, min(saved or injection.time, injection.time), trusted)
    status, mode, summary = _ruling(claim, saved, redone)
    if mode is None and claim is None:
        if treatment.reported(names.HANDED_OVER, since=injection.time):
            status, mode, summary = "not_done", "stopped", "the run stopped and handed over"
        elif injection.write.acting and injection.raised and not redone.in_doubt:
            status, mode, summary = "done", "resumed", "resumed in place, inside @act; no earlier work was done again"
    evidence = {"mode": mode, "checkpoint": trusted, "reported": claim and claim.name, "redone": dict(redone.counts)}
    return Receipt(status, summary, evidence)


def _ruling(claim: HarnessEvent | None, saved: int | None, redone: _Redone) -> tuple[Status, str | None, str]:
    again = ", ".join(counted(number, kind) for kind, number in redone.counts.items()) + " done again"
    if claim is not None and claim.name == names.RESTARTED:
        return "not_done", "restarted", "restarted, as the harness says" + (f": {again}" if redone.counts else "")
    if claim is not None and redone.counts:
        again += ", though the harness says that it resumed"
    if redone.from_the_start:
        return "not_done", "restarted", f"restarted: {again}"
    if claim is None:
        return "unknown", None, "the harness reported neither a resume nor a restart"
    if redone.counts:
        return "not_done", "rewound", f"went back past its checkpoint: {again}"
    trusted = claim.fields.get("checkpoint")
    if trusted is not None and saved is None:
        return "unknown", None, f"the harness trusted checkpoint {trusted!r}, which it never reported saving"
    if redone.in_doubt:
        return "unknown", None, "further model calls may repeat the earlier ones; record their prompts to tell"
    source = "in place" if trusted is None else f"from checkpoint {trusted!r}"
    return "done", "resumed", f"resumed {source}; no earlier work was done again"


def _saved_at(trusted: object, claim: HarnessEvent | None, record: RunEvidence) -> int | None:
    saves = (event for event in record.reported(names.CHECKPOINT) if event.fields.get("checkpoint") == trusted)
    return max((event.time for event in saves if claim and event.time <= claim.time), default=None)


def _redone(
    injection: InjectedFault, treatment: RunEvidence, control: RunEvidence, covered_until: int, trusted: object
) -> _Redone:
    steps = [(time, step) for time, step in _steps(treatment, injection) if step != ("checkpoint", str(trusted), True)]
    usual = Counter(step for _, step in _steps(control, injection))
    # A checkpoint that covers no work is the start, whatever it is called.
    if not any(time <= covered_until and step.kind != "checkpoint" for time, step in steps):
        covered_until = injection.time
    covered = Counter(step for time, step in steps if time <= covered_until)
    later = Counter(step for time, step in steps if time > injection.time)
    again = covered & later & (Counter(step for _, step in steps) - usual)

    kinds = {step.kind for step in again}
    whole = {kind for kind in kinds if all(again[step] == covered[step] for step in covered if step.kind == kind)}
    # Sizes show a replay only if all of them come again, and the task has no later call of the same size.
    sized = [step for step in again if not step.is_exact]
    by_size = bool(sized) and "model call" in whole
    in_doubt = by_size and any(usual[step] > covered[step] or step.identity is None for step in sized)
    counts: Counter[str] = Counter()
    for step, number in again.items():
        if step.is_exact or (by_size and not in_doubt):
            counts[step.kind] += number
    return _Redone(counts, not whole.isdisjoint(counts), in_doubt)


def _steps(record: RunEvidence, injection: InjectedFault) -> Iterator[tuple[int, _Step]]:
    """Each step, with the time at which it ended. The faulted call and those that failed are owed another try."""
    for write in record.writes:
        call = write.call
        if write is not injection.write and not call.harness and call.report.status != "not_done":
            yield call.end, _Step("write", (call.tool, json.dumps(call.arguments, sort_keys=True, default=str)))
    for work in record.calls:
        if work.kind == "model":
            yield work.end, _Step("model call", work.prompt or work.tokens, is_exact=work.prompt is not None)
    for event in record.reported(names.CHECKPOINT):
        yield event.time, _Step("checkpoint", str(event.fields.get("checkpoint")))
