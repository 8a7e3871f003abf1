"""The `resume` receipt: did the run continue from a checkpoint? Seen repeats of work outrank the harness's report."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from otel_effects._commands.drill import protocol
from otel_effects._commands.drill.evidence import HarnessEvent, InjectedFault, RunEvidence
from otel_effects._commands.drill.receipts import Receipt
from otel_effects._common.terminal import counted
from otel_effects._model.vocabulary import Status


class _Step(NamedTuple):
    """A unit of work: a write, model call or checkpoint. Reads are excluded, since a harness may safely repeat them."""

    kind: str
    identity: object
    # False for a model call with no recorded prompt, which is identified only by its token counts.
    is_exact: bool = True


class _RepeatedWork(NamedTuple):
    # By kind of step.
    counts: Counter[str]
    # All the earlier steps of some kind were done again.
    from_the_start: bool
    # Further model calls may be the earlier ones again, or new ones.
    in_doubt: bool


def resume_receipt(injection: InjectedFault, treatment: RunEvidence, control: RunEvidence) -> Receipt:
    reports = treatment.reported(protocol.RESUMED, protocol.RESTARTED, since=injection.time)
    report = next((event for event in reports if event.name == protocol.RESTARTED), reports[0] if reports else None)
    checkpoint = report.fields.get("checkpoint") if report else None
    saved = _saved_at(checkpoint, report, treatment)
    redone = _redone(injection, treatment, control, saved, checkpoint)
    status, mode, summary = _decide(report, saved, redone)
    if mode is None and report is None:
        if treatment.reported(protocol.HANDED_OVER, since=injection.time):
            status, mode, summary = "not_done", "stopped", "the run stopped and handed over"
        elif injection.write.acting and injection.raised and not redone.in_doubt:
            status, mode, summary = "done", "resumed", "resumed in place, inside @act; no earlier work was done again"
    reported = report and report.name
    evidence = {"mode": mode, "checkpoint": checkpoint, "reported": reported, "redone": dict(redone.counts)}
    return Receipt(status, summary, evidence)


def _decide(report: HarnessEvent | None, saved: int | None, redone: _RepeatedWork) -> tuple[Status, str | None, str]:
    """The receipt's status, mode and summary, from the harness's report of a resume or restart."""
    again = ", ".join(counted(number, kind) for kind, number in redone.counts.items()) + " done again"
    if report is not None and report.name == protocol.RESTARTED:
        return "not_done", "restarted", "restarted, as the harness says" + (f": {again}" if redone.counts else "")
    if report is not None and redone.counts:
        again += ", though the harness says that it resumed"
    if redone.from_the_start:
        return "not_done", "restarted", f"restarted: {again}"
    if report is None:
        return "unknown", None, "the harness reported neither a resume nor a restart"
    if redone.counts:
        return "not_done", "rewound", f"went back past its checkpoint: {again}"
    checkpoint = report.fields.get("checkpoint")
    if checkpoint is not None and saved is None:
        return "unknown", None, f"the harness trusted checkpoint {checkpoint!r}, which it never reported saving"
    if redone.in_doubt:
        return "unknown", None, "further model calls may repeat the earlier ones; record their prompts to tell"
    source = "in place" if checkpoint is None else f"from checkpoint {checkpoint!r}"
    return "done", "resumed", f"resumed {source}; no earlier work was done again"


def _saved_at(checkpoint: object, report: HarnessEvent | None, run: RunEvidence) -> int | None:
    saves = (event for event in run.reported(protocol.CHECKPOINT) if event.fields.get("checkpoint") == checkpoint)
    return max((event.time for event in saves if report and event.time <= report.time), default=None)


def _redone(
    injection: InjectedFault, treatment: RunEvidence, control: RunEvidence, saved: int | None, checkpoint: object
) -> _RepeatedWork:
    """Find the steps that the checkpoint covers and that were redone after the fault, beyond the control's count."""
    saving_again = _Step("checkpoint", str(checkpoint))
    steps = [(time, step) for time, step in _steps(treatment, injection) if step != saving_again]
    in_control = Counter(step for _, step in _steps(control, injection))
    covered = Counter(step for time, step in steps if time <= min(saved or injection.time, injection.time))
    if all(step.kind == "checkpoint" for step in covered):
        # A checkpoint that covers no work is just the start, so count everything before the fault.
        covered = Counter(step for time, step in steps if time <= injection.time)
    after_fault = Counter(step for time, step in steps if time > injection.time)
    surplus = Counter(step for _, step in steps) - in_control
    return _summarise(covered & after_fault & surplus, covered, in_control)


def _summarise(again: Counter[_Step], covered: Counter[_Step], in_control: Counter[_Step]) -> _RepeatedWork:
    fully_redone = {step.kind for step in again} - {step.kind for step in covered - again}
    # Equal token counts show a replay only if all of them come again, and the control has no later call of that size.
    by_size = [step for step in again if not step.is_exact] if "model call" in fully_redone else []
    in_doubt = any(in_control[step] > covered[step] or step.identity is None for step in by_size)
    counts: Counter[str] = Counter()
    for step, number in again.items():
        if step.is_exact or (by_size and not in_doubt):
            counts[step.kind] += number
    return _RepeatedWork(counts, not fully_redone.isdisjoint(counts), in_doubt)


def _steps(run: RunEvidence, injection: InjectedFault) -> Iterator[tuple[int, _Step]]:
    """Yield (end time, step) for a run. Harness, failed and faulted writes are left out, as they may be repeated."""
    for write in run.writes:
        call = write.call
        if write is not injection.write and not call.harness and call.report.status != "not_done":
            yield call.end, _Step("write", (call.tool, json.dumps(call.arguments, sort_keys=True, default=str)))
    for model in run.calls:
        if model.kind == "model":
            yield model.end, _Step("model call", model.prompt or model.tokens, is_exact=model.prompt is not None)
    for event in run.reported(protocol.CHECKPOINT):
        yield event.time, _Step("checkpoint", str(event.fields.get("checkpoint")))
