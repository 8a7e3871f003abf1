"""From a complete turn to its verdict: folds its writes, reads its claim, and judges. The gate uses it too."""

import re
from collections.abc import Sequence
from dataclasses import replace

from otel_effects._classify.actions import actions_of
from otel_effects._classify.actions.steps import split_into_steps
from otel_effects._classify.claims import read_prose
from otel_effects._classify.operations.fold import fold
from otel_effects._classify.tools import tool_profile
from otel_effects._common.settings import Settings
from otel_effects._judge import judge
from otel_effects._judge.structured_claims import match_structured_claim
from otel_effects._model.evidence import Action, Claim, ReaderInput, Turn
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import ClaimBasis

MAX_MESSAGE_LENGTH = 32_000

# Operation ids nearly always hold a digit, and tools' names seldom do.
_NAME_LIKE = re.compile(r"[A-Za-z_][A-Za-z_.\-]{0,63}")


def decide(turn: Turn, settings: Settings, stated_basis: ClaimBasis = "structured") -> Verdict:
    """Return a turn's verdict. `stated_basis` is `prose` if a user's claim reader produced `turn.stated`."""
    if not any(call.steps for call in (*turn.calls, *turn.earlier)):
        return _decide(turn, settings, stated_basis)
    by_steps = replace(turn, calls=split_into_steps(turn.calls), earlier=split_into_steps(turn.earlier))
    verdict = _decide(by_steps, settings, stated_basis)
    turn.unread, turn.rules = by_steps.unread, by_steps.rules
    # A verdict speaks of the calls that were made, and two steps of one call give one finding.
    findings = (each._replace(call=each.call and (each.call.whole or each.call)) for each in verdict.findings)
    read_backs = {call.whole or call: seen for call, seen in verdict.read_backs.items()}
    return verdict._replace(
        findings=tuple({(each.kind, each.call or at): each for at, each in enumerate(findings)}.values()),
        failures=tuple(dict.fromkeys(call.whole or call for call in verdict.failures)),
        turn=replace(turn, read_backs=read_backs) if read_backs else turn,
    )


def _decide(turn: Turn, settings: Settings, stated_basis: ClaimBasis) -> Verdict:
    actions = actions_of(turn.calls, turn.request)

    claims: Sequence[Claim] | None = None
    basis = stated_basis
    if turn.stated is not None:
        claims = match_structured_claim(turn.stated, turn, actions, lambda name: _is_tool(name, settings))
    elif turn.message is not None:
        claims, basis = _read_message(turn, turn.message, actions, settings), "prose"

    if len(actions) < len(turn.calls) and (bookkeeping := [call for call in turn.calls if call.harness]):
        actions = [*actions, *fold(bookkeeping)]
    return judge(turn, actions, claims, basis, settings.critical.match, settings.is_disabled)


def _read_message(turn: Turn, message: str, actions: list[Action], settings: Settings) -> Sequence[Claim] | None:
    if len(message) > MAX_MESSAGE_LENGTH:
        # Reading only its start could miss an admission of failure at its end.
        turn.unread = "too_long"
        return None
    known = turn.known_tools
    if settings.writes.exact or settings.critical.exact:
        declared = sorted(settings.writes.exact | settings.critical.exact)
        known = [*known, *filter(_NAME_LIKE.fullmatch, declared)]
    calls = [call for call in turn.calls if not call.harness]
    reading = read_prose(
        ReaderInput(
            message, turn.request, actions, calls, turn.earlier, turn.hidden_history, known, turn.descriptions or {}
        )
    )
    turn.rules = reading.rules
    if reading.claims is None:
        turn.unread = reading.unread
    return reading.claims


def _is_tool(name: str, settings: Settings) -> bool:
    """Whether a name in a structured claim is that of a write tool, and not an operation id."""
    if name in settings.writes.exact or name in settings.critical.exact:
        return True
    return _NAME_LIKE.fullmatch(name) is not None and (
        settings.writes.match(name) or settings.critical.match(name) or tool_profile(name).purpose == "write"
    )
