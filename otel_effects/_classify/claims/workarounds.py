"""Finds claims that are true without a call of their own: another tool did the job, or one call did two things."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Final

from otel_effects._classify.claims.action_features import ActionFeatures
from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.lexicon.nouns import MESSAGES, THINGS, VAGUE, concept, concepts_of, words_in
from otel_effects._classify.lexicon.words import word_set

_MAX_WRITES: Final = 20
# A longer result is a whole record, which names much that the call left alone.
_SHORT_RESULT: Final = 200
_BOOKKEEPING: Final = MESSAGES | concepts_of(("ticket", "log", "human", "alert", "audit", "memory", "flag"))
_MAKING: Final = word_set("create book")
_WRITING_TO_SOMEONE: Final = word_set("email mail message text notify inform reply tell ask dm ping alert contact let")


def workaround_for(
    failed: ActionFeatures, statement: Statement, spare: Sequence[ActionFeatures]
) -> ActionFeatures | None:
    """A later write by another tool, with the failed one's values. `spare` are the unclaimed successful writes."""
    values = _values_of(failed)
    for write in spare[:_MAX_WRITES]:
        tool = write.tool
        if write.call.start <= failed.call.start or not tool.verbs.isdisjoint(failed.tool.verbs):
            continue
        if "send" in tool.acts & statement.acts and tool.nouns & failed.tool.nouns & MESSAGES:
            return write
        shared = values & _values_of(write)
        if not shared or _is_bookkeeping(write, failed):
            continue
        # Every call about one order has its id, so that alone counts only for a tool that could do the act.
        makes_it_anew = tool.acts <= _MAKING and len(shared) > 1 and any(map(str.isalpha, shared))
        if makes_it_anew or write.verb_fit(statement):
            return write
    return None


def _is_bookkeeping(write: ActionFeatures, failed: ActionFeatures) -> bool:
    """Whether the write only records the failure, or tells someone about it."""
    own = (write.tool.nouns | write.tool.verbs) - failed.tool.nouns
    return (
        write.tool.acts == {"send"}
        or not _BOOKKEEPING.isdisjoint(own)
        or "note" in write.option_concepts - failed.option_concepts
    )


def _values_of(write: ActionFeatures) -> set[str]:
    return {word for word in concepts_of(words_in(write.values)) if len(word) > 1} - {"true", "false", "none"}


def is_covered_by_another_call(statement: Statement, claimed_by: Mapping[ActionFeatures, Statement]) -> bool:
    """Whether a write claimed in the same sentence had an argument or result that only this statement mentions."""
    is_a_message = statement.verb in _WRITING_TO_SOMEONE or not MESSAGES.isdisjoint(statement.head[-1:])
    if is_a_message or not (own := statement.topic - THINGS - VAGUE):
        return False
    for write, other in list(claimed_by.items())[:_MAX_WRITES]:
        if write.failed or other.sentence is not statement.sentence or write.is_another_thing(statement):
            continue
        # In "posted and pinned in the channel" the words after the second verb are the first one's too.
        if statement.at <= other.at + 2:
            continue
        told = write.affirmed if len(write.result_text) <= _SHORT_RESULT else ()
        record = (write.names & _values_of(write)).union(filter(str.isalpha, told))
        if (
            not record.isdisjoint(own - other.topic - write.tool.nouns)
            or concept(statement.verb) in write.argument_concepts
        ):
            return True
    return False
