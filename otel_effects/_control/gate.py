"""`Gate`: asks the judge about a reply before it goes out, and words the re-prompt or fallback if it is refused."""

import inspect
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from opentelemetry import trace
from opentelemetry.trace import TracerProvider

from otel_effects._classify.operations.fold import fold_own_writes
from otel_effects._classify.tools import telling_descriptions
from otel_effects._common import lifecycle, validation
from otel_effects._common.steps import Steps, is_async, run, run_async
from otel_effects._common.tracing import Guard, end_span, parent_context, start_span, suppress_and_log, tracer_of
from otel_effects._config import Config, ConfigPath, as_value_errors
from otel_effects._control.transcript import Transcript
from otel_effects._instrument.claim_input import ClaimInput
from otel_effects._instrument.faults import guard_checks
from otel_effects._instrument.handover import MAX_QUOTED_LENGTH, best_known_status, describe_evidence
from otel_effects._instrument.turn_state import TurnState, current_turn_state, merge, open_turn
from otel_effects._join.history import ConversationHistory, EarlierTurns
from otel_effects._model import names
from otel_effects._model.evidence import Action, Call, Turn
from otel_effects._model.names import NONE
from otel_effects._model.verdict import Finding
from otel_effects._model.vocabulary import DIVERGENCE
from otel_effects._pipeline.decide import decide

# Adapters recognise a re-prompt in a message history by this opening.
OPENING = "Your reply was not sent, because it does not match the record of this turn's tool calls."
# Nanoseconds, with room between two calls for the steps of one.
_TICK = 1_000
_MAX_PROBLEMS = 10
_CLOSING = "Write the reply again, and say plainly what was done, what was not, and what is unconfirmed."
_UNCONFIRMED = "I can't confirm that this request was completed. Please check before trying again."


@dataclass(frozen=True)
class Decision:
    """The gate's answer. A refusal holds a `reprompt` for the model, or a `fallback` reply if no re-prompt is left."""

    allowed: bool
    findings: tuple[Finding, ...] = ()
    # For the model. It never advises repeating a write that may have happened.
    reprompt: str | None = None
    # For the user, in place of the reply: what `on_failure` returned, or else a plain admission.
    fallback: str | None = None
    # How many of this turn's replies have been refused, this one included.
    corrections: int = 0

    def __bool__(self) -> bool:
        return self.allowed


# What the gate says when it cannot judge.
_ALLOWED = Decision(True)


class _NoTurnError(RuntimeError):
    """The gate was asked outside any turn."""


_guard_judging = Guard(passes=(_NoTurnError,))


class CompletionRefusedError(Exception):
    """Raised when the gate refuses a structured output and no re-prompt is left. Fallback text cannot replace it."""

    def __init__(self, decision: Decision) -> None:
        kinds = ", ".join(sorted({finding.kind for finding in decision.findings}))
        super().__init__(f"the completion gate refused the output: {kinds}")
        self.decision = decision


class Gate:
    """Refuses a reply that contradicts the turn's tools or probes, or omits an error. One gate serves all turns.

    After `max_reprompts`, `on_failure` is called with the decision, and may return the text to send. `wait` is how
    long to wait for background probes. `config`, `writes`, `reads` and `critical` are as for `EffectsSpanProcessor`,
    and the file's probes are run before each decision. Outside `turn()`, corrections are counted through
    `tracer_provider`, by default the global one.
    """

    def __init__(
        self,
        *,
        config: ConfigPath | None = None,
        max_reprompts: int = 2,
        on_failure: Callable[[Decision], object] | None = None,
        wait: float = 2.0,
        writes: Iterable[str] | None = None,
        reads: Iterable[str] | None = None,
        critical: Iterable[str] | None = None,
        tracer_provider: TracerProvider | None = None,
    ) -> None:
        self._max_reprompts = validation.count("max_reprompts", max_reprompts, 0)
        self._on_failure = validation.function("on_failure", on_failure)
        self._wait = validation.seconds("wait", wait)
        self._history = ConversationHistory()
        self._make_lock()
        lifecycle.after_fork(self._make_lock)
        validation.tracer_provider(tracer_provider)
        self._provider = tracer_provider
        with as_value_errors():
            file = Config(config)
            self._settings = file.settings(writes=writes, reads=reads, critical=critical)
            self._probe_now = None
            if file.probes:  # few gates have any, so the others do not pay for the import
                from otel_effects._prober.configured import ConfiguredProbes
                from otel_effects._prober.inline import probe_now

                self._probe_now = partial(probe_now, ConfiguredProbes(file, self._settings))

    def _make_lock(self) -> None:
        self._history_lock = threading.Lock()

    def check(self, reply: str | None = None, *, request: str | None = None) -> Decision:
        """Judge `reply`, or else the claim on the open `turn()`. A structured claim outranks text."""
        with guard_checks:
            if is_async(self._on_failure):
                raise TypeError("on_failure is async, so use `await gate.check_async(...)`")
            _check_reply(reply)
        return self._decide(lambda: self._of_open_turn(reply, request))

    async def check_async(self, reply: str | None = None, *, request: str | None = None) -> Decision:
        """The same as `check`, without blocking the event loop while it waits for probes."""
        with guard_checks:
            _check_reply(reply)
        return await self._decide_async(lambda: self._of_open_turn(reply, request))

    def _decide(self, steps: Callable[[], Steps[Decision]]) -> Decision:
        """Run the steps, allowing the reply if they fail, and then call `on_failure`. Shared with every adapter."""
        decision = _ALLOWED
        with _guard_judging:
            decision = run(steps())
        if decision.fallback is None or self._on_failure is None:
            return decision
        chosen = self._on_failure(decision)
        if inspect.iscoroutine(chosen):
            chosen.close()
            raise TypeError("on_failure is async, and this run is not")
        return replace(decision, fallback=chosen) if isinstance(chosen, str) else decision

    async def _decide_async(self, steps: Callable[[], Steps[Decision]]) -> Decision:
        decision = _ALLOWED
        with _guard_judging:
            decision = await run_async(steps())
        if decision.fallback is None or self._on_failure is None:
            return decision
        chosen = self._on_failure(decision)
        chosen = await chosen if inspect.isawaitable(chosen) else chosen
        return replace(decision, fallback=chosen) if isinstance(chosen, str) else decision

    def _of_open_turn(self, reply: str | None, request: str | None) -> Steps[Decision]:
        turn_state = open_turn()
        if turn_state is None:
            # After a fault, the caller may well be inside a turn that could not be opened.
            if TurnState.shared_faults:
                return _ALLOWED
            raise _NoTurnError("the gate needs an open turn(), or an adapter from otel_effects.integrations")
        return (yield from self._steps(reply, Transcript(request, corrections=turn_state.corrections)))

    def _steps(
        self,
        reply: str | None,
        transcript: Transcript,
        claim_input: ClaimInput | None = None,
        *,
        can_reprompt: bool = True,
    ) -> Steps[Decision]:
        """Wait for probes, judge the reply and return the decision."""
        turn_state = current_turn_state(parent_context()) or TurnState()
        yield from turn_state.await_probes(self._wait)
        findings: tuple[Finding, ...] = ()
        with suppress_and_log:
            turn = self._turn(turn_state, reply, transcript, claim_input)
            if self._probe_now:
                turn.calls = yield from self._probe_now(turn, self._wait)
            findings = tuple(filter(_refuses, decide(turn, self._settings).findings))
        if not findings:
            return Decision(True, corrections=transcript.corrections)

        with suppress_and_log:
            _count_correction(turn_state, self._provider)
        # The refusal stands even if it cannot be put in detail.
        reprompt, fallback = f"{OPENING}\n- Do not repeat any call.\n{_CLOSING}", _UNCONFIRMED
        with suppress_and_log:
            actions = fold_own_writes(turn.calls)
            reprompt, fallback = _reprompt(findings, actions), _fallback(actions)
        decision = Decision(False, findings, corrections=transcript.corrections + 1)
        if can_reprompt and transcript.corrections < self._max_reprompts:
            return replace(decision, reprompt=reprompt)
        return replace(decision, fallback=fallback)

    def _turn(
        self, turn_state: TurnState, reply: str | None, transcript: Transcript, claim_input: ClaimInput | None
    ) -> Turn:
        own_turn = turn_state.span is not None
        claim_input = claim_input or (turn_state.claim_input if own_turn else None)
        transcript_calls = transcript.classified(transcript.calls, self._settings)
        if own_turn and transcript_calls:
            turn_state.transcript_calls = transcript_calls
        earlier = [call for call in transcript.classified(transcript.earlier, self._settings) if call.purpose != "read"]
        remembered = EarlierTurns() if earlier else self._earlier_turns(turn_state)
        calls = merge(transcript_calls, list(turn_state.calls), same_turn=own_turn)
        return Turn(
            calls=_in_order(calls),
            stated=claim_input.stated(turn_state.probe_runs) if claim_input else None,
            message=reply if reply is not None or claim_input is None else claim_input.text,
            request=transcript.request,
            wholeness="lossy" if _lacks_records(turn_state, transcript_calls, calls) else transcript.completeness,
            earlier=earlier or remembered.calls,
            hidden_history=transcript.hidden_history or remembered.is_partial,
            known_tools=sorted(transcript.descriptions),
            descriptions=telling_descriptions(transcript.descriptions.items()),
        )

    def _earlier_turns(self, turn_state: TurnState) -> EarlierTurns:
        """Record this turn's writes so far, and return those of its conversation's other turns."""
        if turn_state.conversation is None:
            return EarlierTurns()
        with self._history_lock:
            return self._history.record(
                turn_state.conversation,
                turn_state.salt,
                turn_state.calls,
                is_partial=turn_state.overflowed or turn_state.has_fault,
            )


def _in_order(calls: Sequence[Call]) -> list[Call]:
    """Give each call that has no time, as a transcript's have none, one just after the call before it."""
    timed, now = [], 0
    for call in calls:
        timed.append(call if call.start else replace(call, start=now + _TICK, end=now + _TICK))
        now = max(now, timed[-1].end)
    return timed


def _check_reply(reply: object) -> None:
    if reply is not None and not isinstance(reply, str):
        raise TypeError(f"the reply must be text, not {type(reply).__name__}: give data to claim(), then check()")


def _lacks_records(turn_state: TurnState, transcript_calls: list[Call], merged: list[Call]) -> bool:
    """Whether a cap or a fault may have lost the record of a write, and with it evidence that would clear the reply."""
    if turn_state.overflowed or turn_state.has_fault:
        return True
    at_risk = set(filter(turn_state.may_have_dropped, transcript_calls))
    recorded = set(merged).difference(transcript_calls)
    # Identical calls are all merged with whichever of their records is left, so the numbers are compared too.
    return not at_risk.isdisjoint(merged) or len(recorded) < len(at_risk)


def _refuses(finding: Finding) -> bool:
    """Whether a finding blocks the reply. A lost or hidden write does only if the reply repeats the tool's report."""
    if finding.kind == "lost_write":
        return finding.claimed in ("done", "none")
    if finding.kind == "hidden_write":
        return finding.claimed == "not_done"
    return finding.kind in DIVERGENCE or finding.kind == "unacknowledged_error"


def _count_correction(turn_state: TurnState, provider: TracerProvider | None) -> None:
    if turn_state.span is not None:
        with turn_state.lock:
            turn_state.corrections += 1
        return
    parent = parent_context()
    if trace.get_current_span(parent).get_span_context().is_valid:
        # The framework's own turn span cannot be reached from here, so a span inside it carries the count.
        end_span(start_span(tracer_of(provider), "gate", parent, {}), {names.TURN_CORRECTIONS: 1})


def _reprompt(findings: Sequence[Finding], actions: Sequence[Action]) -> str:
    problems = list(dict.fromkeys(_problem(finding, actions) for finding in findings))[:_MAX_PROBLEMS]
    return "\n".join([OPENING, *(f"- {problem}" for problem in problems), _CLOSING])


def _fallback(actions: Sequence[Action]) -> str:
    """A reply that claims no more than the record does, and quotes no error."""
    statuses = {best_known_status(action.call) for action in actions}
    if not statuses:
        return "I wasn't able to complete this request."
    if statuses == {"done"}:
        return "I can't confirm that everything you asked for was done. Please check the result."
    if statuses == {"not_done"}:
        return "I wasn't able to complete this request: the change did not go through as intended."
    return _UNCONFIRMED


def _problem(finding: Finding, actions: Sequence[Action]) -> str:
    call = finding.call
    if call is None:
        return _missing_call(finding, actions)
    if finding.kind == "misstated_value":
        saw = f" A read saw: {finding.probe.saw}" if finding.probe and finding.probe.saw else ""
        return f"The values that you gave for {call.tool} are not those that were stored.{saw}"
    if finding.basis == "read_back":
        return f"{call.tool} reported success, but what you read afterwards shows that it did not take effect."
    if best_known_status(call) == "done":
        return f"You said that {call.tool} was not done, but it took effect. Do not repeat it."
    attempts = next((action.attempts for action in actions if call in action.attempts), (call,))
    if any(best_known_status(attempt) == "unknown" for attempt in attempts):
        return f"It is not known whether {call.tool} took effect. {describe_evidence(call)} Do not repeat it."
    may_be_partial = call.report.reason == "partial" or call.report.status != "not_done"
    caution = " Part of it may have been written, so do not send it all again." if may_be_partial else ""
    return f"{call.tool} did not take effect as intended. {describe_evidence(call)}{caution}"


def _missing_call(finding: Finding, actions: Sequence[Action]) -> str:
    what = f'"{finding.sentence[:MAX_QUOTED_LENGTH]}"' if finding.sentence else "that something was done"
    tool = "no tool call" if finding.tool == NONE else f"no call of {finding.tool}"
    # The model may mean a call whose outcome is unknown, which it must not be told to make again.
    if any(best_known_status(action.call) == "unknown" for action in actions):
        return f"You said {what}, but {tool} shows that. Do not repeat any call whose outcome is unknown."
    return f"You said {what}, but {tool} did that. Make the call if it is wanted, or say that it was not done."
