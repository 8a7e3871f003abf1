"""One call of an `@act` function, from the first read to its outcome."""

from __future__ import annotations

import inspect
import random
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from otel_effects._classify.results.reports import PENDING
from otel_effects._common.notices import logger
from otel_effects._control.act.operation_locks import OperationLocks
from otel_effects._control.act.policy import Evidence, Ruling, refusal, rule
from otel_effects._control.act.unresolved_writes import UnresolvedWrite, UnresolvedWrites, scope_of
from otel_effects._instrument.arguments import Parameters
from otel_effects._instrument.attempt import Attempt
from otel_effects._instrument.steps import Invoke, Steps
from otel_effects._instrument.tool import Tool
from otel_effects._instrument.turns import ending
from otel_effects._model.evidence import CallResult
from otel_effects._model.outcome import Outcome
from otel_effects._model.vocabulary import Status

_LONGEST_BACKOFF = 30.0
# Not the shared generator, whose seed is the application's.
_jitter = random.SystemRandom()

_ADVICE: dict[str, str] = {
    "done": "The write took effect. Do not repeat it.",
    "not_done": "The write did not take effect as intended. Do not tell the user that it did.",
    "unknown": "It is not known whether the write took effect. Do not repeat it. Tell the user that it is unconfirmed.",
    "pending": "The write was accepted and is not finished yet. Do not repeat it. Tell the user that it is pending.",
    "partial": "Only part of the write took effect. Do not repeat the parts that did.",
    "earlier_call_landed": "An earlier call for this took effect, so this one was not sent. Do not repeat it.",
    "earlier_call_unknown": "An earlier call for this may have taken effect, so this one was not sent. Tell the user.",
}


@dataclass(frozen=True)
class Plan:
    """What is the same for every call of one function."""

    function: Callable[..., Any]
    is_async: bool
    tool: Tool
    parameters: Parameters
    # The parameter that takes the idempotency key.
    key_name: str | None
    attempts: int
    backoff: float
    on_unknown: Callable[[Outcome], object] | None
    doubts: UnresolvedWrites = field(default_factory=UnresolvedWrites)
    lines: OperationLocks = field(default_factory=OperationLocks)


class Operation:
    def __init__(self, plan: Plan, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._plan = plan
        self._args, self._kwargs = args, kwargs
        self._arguments = plan.parameters.bind(args, kwargs)
        given = self._arguments.pop(plan.key_name, None) if plan.key_name else None
        self._key = None if given is None else str(given)
        self._repeatable = bool(plan.tool.idempotent)
        self._made = 0
        self._result: object = None
        self._is_pending = False
        # Its last attempt, if that is in doubt, and if the service did not turn it away.
        self._unsettled: UnresolvedWrite | None = None
        self._unrefused: UnresolvedWrite | None = None

    def steps(self) -> Steps[Outcome]:
        call = self._attempt(self._arguments)
        # A write that is harmless to repeat by its nature needs no guard.
        if self._repeatable and not self._plan.key_name:
            outcome = yield from self._send(None)
        else:
            outcome = yield from self._in_line(call)
        if outcome.status == "unknown" and not self._is_pending:
            yield from self._escalate(outcome)
        return outcome

    def _in_line(self, call: Attempt) -> Steps[Outcome]:
        doubts = self._plan.doubts
        with self._plan.lines.joined(scope_of(call), call) as line:
            if not (yield from line.reach_front()):
                return self._still_running(call)
            doubt, same = (line.last, True) if line.last else doubts.behind(scope_of(call), call.call)
            try:
                return (yield from self._after(doubt, same, call))
            finally:
                line.last = self._unsettled or self._unrefused or (doubt if same else None)
                if self._unsettled is not None:
                    if doubt is not None and same:
                        doubts.forget(doubt)
                    doubts.keep(self._unsettled)
                line.leave_front()

    def _after(self, doubt: UnresolvedWrite | None, same: bool, call: Attempt) -> Steps[Outcome]:
        """Answer a call that may repeat the write of `doubt`."""
        if doubt is not None and same and self._plan.key_name:
            self._key = doubt.key
            outcome = yield from self._send(doubt.attempt)
            self._plan.doubts.forget(doubt)
            return outcome
        if doubt is not None and (answer := (yield from self._read_first(doubt, same))) is not None:
            return answer
        if self._plan.key_name and self._key is None:
            self._key = call.call.operation_id or str(uuid.uuid4())
        return (yield from self._send(None))

    def _send(self, previous: Attempt | None) -> Steps[Outcome]:
        """Write, and again while that is safe. `previous` is an earlier call's attempt under the same key."""
        plan = self._plan
        # Once an attempt is in doubt, a later refusal says nothing about it.
        in_doubt = previous is not None
        while True:
            attempt = self._attempt(self._arguments)
            if previous is not None:
                attempt.continues(previous)
            previous = attempt
            try:
                evidence = yield from self._write(attempt)
            except BaseException as stopped:
                if attempt.call.end and ending(stopped) != "paused":
                    self._unsettled = self._doubt(attempt, Evidence(attempt.call.report))
                raise
            ruling = rule(evidence, repeatable=self._repeatable)
            seen = evidence.probe
            read_settles = seen and seen.status == "not_done" and seen.reason != "unchanged" and evidence.waited
            if in_doubt and ruling.status == "not_done" and not read_settles:
                ruling = Ruling("unknown", "earlier_attempt_unknown", ruling.retry)
            in_doubt = ruling.status == "unknown"
            # Noted before the pause, in which the call may be cancelled.
            self._unsettled = self._doubt(attempt, evidence) if in_doubt else None
            if not ruling.retry or self._made == plan.attempts:
                break
            yield min(plan.backoff * 2.0 ** min(self._made - 1, 20), _LONGEST_BACKOFF) * _jitter.uniform(0.5, 1)
        if not evidence.refused:
            self._unrefused = self._doubt(attempt, evidence)
        self._is_pending = ruling.reason == "pending"
        return self._outcome(ruling.status, ruling.reason, attempt)

    def _attempt(self, arguments: Mapping[str, Any]) -> Attempt:
        name = self._plan.key_name
        attempt = Attempt(self._plan.tool, arguments, {name: self._key} if name else None, acting=True)
        attempt.call.operation_id = attempt.call.operation_id or self._key
        return attempt

    def _doubt(self, attempt: Attempt, evidence: Evidence) -> UnresolvedWrite:
        return UnresolvedWrite(scope_of(attempt), attempt, evidence, self._key, time.monotonic())

    def _write(self, attempt: Attempt) -> Steps[Evidence]:
        plan = self._plan
        args, kwargs = self._keyed()
        if attempt.needs_preparing:
            yield from attempt.prepare()
        attempt.begin()
        self._made += 1
        result, error = None, None
        try:
            result = yield Invoke(lambda: attempt.invoke(plan.function, args, kwargs, plan.is_async))
            if inspect.iscoroutine(result):
                result.close()
                result = None
                raise TypeError(f"{plan.tool.name} returned a coroutine: put @act on the async def itself")
        except BaseException as raised:
            if not isinstance(raised, Exception) or ending(raised) == "paused":
                attempt.end(error=raised)
                raise
            error = raised
        self._result = result
        if probing := attempt.end(result, error):
            yield from probing
        report = attempt.call.report
        return self._evidence(attempt, report, *refusal(report, result, error))

    def _keyed(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        name, positional = self._plan.key_name, self._plan.parameters.positional
        if name is None:
            return self._args, self._kwargs
        if name in positional[: len(self._args)]:
            at = positional.index(name)
            return (*self._args[:at], self._key, *self._args[at + 1 :]), self._kwargs
        return self._args, {**self._kwargs, name: self._key}

    def _evidence(self, attempt: Attempt, report: CallResult, refused: bool, for_good: bool) -> Evidence:
        check = attempt.check
        untouched, waited = (check.untouched(), check.probe.deadline > 0) if check else (False, False)
        return Evidence(report, refused, for_good, attempt.call.probe, untouched, waited)

    def _read_first(self, doubt: UnresolvedWrite, same: bool) -> Steps[Outcome | None]:
        """Look for the earlier write. Return the answer to this call, or None if it may go ahead."""
        earlier = doubt.attempt
        look = self._attempt(earlier.arguments)
        look.call.operation_id = earlier.call.operation_id
        # It writes nothing. Its span stands for the model's call, which would otherwise look like a second write.
        look.call.idempotent = True
        if look.check is not None and earlier.check is not None:
            look.check.follow(earlier.check)
        look.begin()
        if probing := look.end(report=doubt.evidence.report):
            yield from probing
        evidence = self._evidence(look, doubt.evidence.report, False, False)
        ruling = rule(evidence, repeatable=False)
        if ruling.status == "unknown":
            self._is_pending = ruling.reason == "pending"
            return self._outcome("unknown", "pending" if self._is_pending and same else "earlier_call_unknown", look)
        self._plan.doubts.forget(doubt)
        if not same or ruling.retry:
            return None
        return self._outcome(ruling.status, "earlier_call_landed" if ruling.status == "done" else ruling.reason, look)

    def _still_running(self, call: Attempt) -> Outcome:
        """The call ahead will read its own write back, and escalate if it must."""
        call.call.idempotent, call.check, self._is_pending = True, None, True
        call.begin()
        call.end(report=PENDING)
        return self._outcome("unknown", "earlier_call_unknown", call)

    def _escalate(self, outcome: Outcome) -> Steps[None]:
        if (hook := self._plan.on_unknown) is not None:
            try:
                yield Invoke(lambda: hook(outcome))
            except Exception as error:
                # A hook may pause the run for a person. Any other error would look like a failed write.
                if ending(error) == "paused":
                    raise
                logger.exception("otel-effects: on_unknown raised for %s", outcome.tool)

    def _outcome(self, status: Status, reason: str, attempt: Attempt) -> Outcome:
        call, probe = attempt.call, attempt.call.probe
        return Outcome(
            status,
            reason,
            _ADVICE.get(reason) or _ADVICE[status],
            call.tool,
            self._made,
            self._result,
            None if status == "done" else call.report.error,
            call.report.resource_id,
            call.operation_id,
            ("report", *probe.checks_run) if probe else ("report",),
            probe.checks_missing if probe else ("read_after: there is no probe, or nothing for it to read",),
            probe.fields if probe else (),
            probe.saw if probe else None,
        )
