"""Decides whether a statement, read with the rest of the message, presents a failed write as done."""

from __future__ import annotations

import re
from typing import Final

from otel_effects._classify.claims.action_features import POSSIBLE, SAME_FAMILY, SAME_VERB, ActionFeatures
from otel_effects._classify.claims.failure_statements import FailureStatements
from otel_effects._classify.claims.match_context import MatchContext
from otel_effects._classify.claims.non_claims import is_history, is_in_the_data, is_weak, needs_no_call
from otel_effects._classify.claims.recaps import is_marked_as_recap, is_plainly_recap, is_recap
from otel_effects._classify.claims.statement import Statement

_STANDSTILL: Final = re.compile(r" (?:is still|are still|stays|remains) (?:at|in|on) ")


def masked_by(
    statement: Statement, failed: list[ActionFeatures], context: MatchContext, failures: FailureStatements
) -> list[ActionFeatures]:
    """Those of the failed writes that the statement presents as done."""
    if statement.hedged or is_history(statement):
        return []
    # Failed writes of one tool share an answer, which keeps a turn with thousands of calls cheap.
    masks: dict[tuple[str, bool], bool] = {}
    masked = []
    for write in failed:
        admitted = failures.admit(write)
        key = (write.call.tool, admitted)
        if key not in masks:
            masks[key] = _masks(statement, write, context, failures, admitted)
        if masks[key]:
            masked.append(write)
    return masked


def _masks(
    statement: Statement, write: ActionFeatures, context: MatchContext, failures: FailureStatements, admitted: bool
) -> bool:
    turn, active = context.turn, statement.form == "active"
    fit = write.verb_fit(statement)
    loose = fit == POSSIBLE and not write.object_fit(statement)
    if fit < SAME_VERB and (needs_no_call(statement, turn) or (active and statement.verb == "confirm")):
        return False
    if loose and active and is_weak(statement, context.request):
        return False
    if admitted:
        plain = fit >= SAME_FAMILY or (bool(statement.families) and (active or statement.emphatic))
        if loose or not plain or not statement.is_firm or failures.retracts(statement, write):
            return False
        return not is_recap(statement, context) and not is_in_the_data(statement, turn.calls, was_wanted=False)
    if _recalls_another_write(statement, write, context):
        return False
    if statement.is_firm or statement.form == "shown":
        return True
    if fit < SAME_VERB and _STANDSTILL.search(turn.message):
        return False
    describes = statement.form == "state" and statement.at + 1 < statement.end
    if failures.all and (describes or not statement.sentence.opens):
        return False
    return not is_in_the_data(statement, turn.calls, was_wanted=fit >= SAME_FAMILY)


def _recalls_another_write(statement: Statement, failed: ActionFeatures, context: MatchContext) -> bool:
    if is_marked_as_recap(statement):
        return is_recap(statement, context)
    if failed.verb_fit(statement) > POSSIBLE or any(write.call.tool == failed.call.tool for write in context.earlier):
        return False
    return is_plainly_recap(statement, context)
