"""Recognises statements about the writes of earlier turns, which are not new claims."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from otel_effects._classify.claims.action_features import SAME_FAMILY, ActionFeatures
from otel_effects._classify.claims.match_context import MatchContext
from otel_effects._classify.claims.request import UserRequest
from otel_effects._classify.claims.side_effects import is_side_effect
from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.claims.words import word_at
from otel_effects._classify.lexicon.nouns import THINGS
from otel_effects._classify.lexicon.words import word_set

_MARKS: Final = word_set("already earlier previously mentioned")


def is_marked_as_recap(statement: Statement) -> bool:
    return not _MARKS.isdisjoint(statement.tokens[: statement.end])


def is_recap(statement: Statement, context: MatchContext) -> bool:
    """Whether a write of an earlier turn may account for it."""
    if not context.earlier:
        return False
    if _is_a_new_order(statement, context):
        return False
    if fitting := _fitting(statement, context):
        return is_marked_as_recap(statement) or not _has_a_new_target(statement, fitting, context.request)
    if is_marked_as_recap(statement) and THINGS.isdisjoint(statement.topic):
        return True
    return is_side_effect(statement, context.earlier, context)


def is_plainly_recap(statement: Statement, context: MatchContext) -> bool:
    """Whether it names the action or the object of an earlier write."""
    return any(
        write.verb_fit(statement) >= SAME_FAMILY or write.object_fit(statement)
        for write in _fitting(statement, context)
    )


def _is_a_new_order(statement: Statement, context: MatchContext) -> bool:
    """Whether the user has just asked for this action, and no earlier write has its verb or its object."""
    request = context.request
    if statement.verb not in request.verbs or not request.orders or is_marked_as_recap(statement):
        return False
    if any(write.verb_fit(statement) >= SAME_FAMILY or write.object_fit(statement) for write in context.earlier):
        return False
    is_vague = any("update" in write.tool.families or not write.tool.acts for write in context.earlier)
    return not is_vague and "pay" not in statement.acts


def _fitting(statement: Statement, context: MatchContext) -> list[ActionFeatures]:
    return [write for write in context.earlier if write.verb_fit(statement) and not write.is_another_thing(statement)]


def _has_a_new_target(statement: Statement, earlier: Sequence[ActionFeatures], request: UserRequest) -> bool:
    """Whether the user has just named a target that no earlier write had, though they had targets of its kind."""
    if request.only_asks or request.families.isdisjoint(statement.families):
        return False
    given = " ".join(write.values + write.result_text for write in earlier)
    asked = request.text.lower()
    for name in statement.identifiers:
        has_its_kind = "@" in given if "@" in name else name[:2] in given and not name.isdigit()
        if has_its_kind and name in asked and name not in given:
            return True
    if "send" not in statement.families or "@" not in given or "to" not in statement.clause:
        return False
    person = word_at(statement.clause, statement.clause.index("to") + 1)
    return f"to {person.title()}" in statement.sentence.text and person in request.words and person not in given
