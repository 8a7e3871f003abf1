"""Recognises effects that need no call of their own: a cancellation refunds, and a booking sends a receipt."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final

from otel_effects._classify.claims.action_features import SAME_FAMILY, ActionFeatures, best_known_tool
from otel_effects._classify.claims.match_context import MatchContext
from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.claims.words import word_at
from otel_effects._classify.lexicon.nouns import AUTOMATIC, ENTITIES, MESSAGES, THINGS, concept, concepts_of, words_in
from otel_effects._classify.lexicon.verbs import LIGHT, NO_FAMILY
from otel_effects._classify.lexicon.words import name_words, word_set

_MAX_WRITES: Final = 50

_NEGATIVE: Final = re.compile(r"""\w{0,30}["']?[:=] ?["']?(?:false|null|no|0\b|un|pending|draft)""")
_MONEY: Final = concepts_of(("refund", "charge", "fee", "payment", "balance"))
# These follow from any write.
_FOLLOWS: Final = _MONEY | concepts_of(("total", "price", "cost", "state", "count", "calendar", "account", "record"))
_INVITATIONS: Final = word_set("invite invites invitation invitations")
_NO_NEW_VALUES: Final = word_set("reflect show include cancelled canceled")
_PAYING: Final = word_set("pay wire transfer send")
_SENDING: Final = word_set("send email forward post")
_MOVES_MONEY: Final = word_set("book delete return pay")
_MAKES_A_THING: Final = word_set("create book save pay return")
# These may say how a thing was made: "I created the ticket and assigned it to Kim".
_DETAIL_VERBS: Final = word_set(
    "set mark tag label attach add assign link invite share copy cc flag apply put prioritize"
)


def is_side_effect(statement: Statement, writes: Sequence[ActionFeatures], context: MatchContext) -> bool:
    """Whether one of the successful writes may have caused what the statement reports."""
    worked = [write for write in writes if not write.failed][:_MAX_WRITES]
    if not worked:
        return False
    acts = statement.acts - LIGHT
    is_of_status = statement.form != "active" and "status" in statement.head
    if not (acts or statement.ordered) or not statement.is_firm or is_of_status:
        return True
    asked = statement.ordered or not context.request.families.isdisjoint(acts)
    may_be_a_detail = not statement.ordered or statement.verb in ("attach", "cc", "copy")
    if may_be_a_detail and any(
        _is_a_detail(statement, write, asked) or _is_in_the_result(statement, write, asked) for write in worked
    ):
        return True
    # "We" may be the company, and a passive may be its systems.
    mine = statement.form == "active" and statement.tokens[statement.start] != "we"
    # An invitation has the same concept as its event, so it is known by its word.
    is_an_invitation = not _INVITATIONS.isdisjoint(statement.clause)
    if (is_an_invitation or not AUTOMATIC.isdisjoint(statement.topic)) and ("send" in acts or not mine):
        return not mine or (not asked and statement.verb == "send" and "event" in statement.topic)
    if _is_of_money(statement) and any(map(_moves_money, worked)):
        return not mine or (statement.verb not in _PAYING and not best_known_tool(statement, context.turn.known_tools))
    if mine or asked:
        return not asked and any(_prepares_a_message(statement, write) for write in worked)
    if "send" in acts:
        return statement.verb not in _SENDING or "event" in statement.topic.union(
            *(write.tool.nouns for write in worked)
        )
    if _is_a_step_of_its_own(statement, worked):
        return False
    named = ENTITIES.intersection(statement.head[-1:])
    return not named or "update" in acts or any(name in write.result_text for name in named for write in worked)


def _is_a_step_of_its_own(statement: Statement, worked: Sequence[ActionFeatures]) -> bool:
    """Whether it needs its own call: an update does not cancel, and a cancellation does not set a new value."""
    families = NO_FAMILY.union(*(write.tool.families for write in worked))
    if statement.verb == "cancel":
        return all(write.tool.part for write in worked)
    if statement.verb == "transfer":
        return "pay" not in statement.families
    if "update" not in statement.acts or statement.next_word != "to" or not _FOLLOWS.isdisjoint(statement.head):
        return False
    is_a_value = word_at(statement.tokens, statement.at + 2) not in _NO_NEW_VALUES
    only_edits = families == {"update"} and all(write.is_another_thing(statement) for write in worked)
    return is_a_value and (families == {"delete"} or only_edits)


def _is_a_detail(statement: Statement, write: ActionFeatures, asked: bool) -> bool:
    """Whether it describes one field that the write set."""
    families = write.tool.families
    if "send" in statement.acts and "send" not in families and _sends_too(statement, write):
        return True
    if statement.verb not in _DETAIL_VERBS or (families.isdisjoint(_MAKES_A_THING) and "send" not in families):
        return False
    is_same_thing = ENTITIES.isdisjoint(set(statement.head[-1:]) - write.tool.nouns - {"file"})
    if "send" in families and (statement.verb == "attach" or not asked):
        return is_same_thing
    if not write.call.arguments or (statement.verb in ("set", "mark") and "create" not in statement.families):
        return is_same_thing
    new_words = statement.topic - write.tool.nouns - ENTITIES
    return not new_words.isdisjoint(write.argument_concepts) or (statement.verb == "attach" and is_same_thing)


def _prepares_a_message(statement: Statement, write: ActionFeatures) -> bool:
    """As in "I created a ranking and sent it"."""
    makes_a_thing = not (THINGS - MESSAGES - {"note"}).isdisjoint(statement.head[-1:])
    return "send" in write.tool.families and not statement.families.isdisjoint(("create", "save")) and not makes_a_thing


def _sends_too(statement: Statement, write: ActionFeatures) -> bool:
    """Whether the write also sends: it has a notify option, carries a comment, or invites an event's guests."""
    if statement.verb in ("reply", "comment") and "note" in write.option_concepts:
        return True
    turned_off = name_words(" ".join(str(key) for key, value in (write.call.arguments or {}).items() if value is False))
    return not (write.argument_concepts - concepts_of(turned_off)).isdisjoint(("notify", "send")) or (
        "event" in write.tool.nouns and "invite" in statement.clause
    )


def _is_in_the_result(statement: Statement, write: ActionFeatures, asked: bool) -> bool:
    verb = statement.verb
    # A message's result may only echo its text.
    if "send" in write.tool.families and (verb[:-1] in write.values or not write.tool.nouns.isdisjoint(MESSAGES)):
        return False
    if (
        "light" not in statement.families
        and write.verb_fit(statement) < SAME_FAMILY
        and _affirms(write.result_text, verb)
    ):
        return True
    if asked:
        return False
    news = concepts_of(words_in(write.result_text)) - write.argument_concepts - write.tool.nouns
    shared = news & statement.topic
    counts_it = any(map(str.isdigit, shared)) and statement.families.isdisjoint(("send", "create"))
    return concept(verb) in news or len(shared) >= 2 or counts_it


def _affirms(result: str, verb: str) -> bool:
    """Whether the result names the action, and not as in `"email_sent": false`."""
    _, named, after = result.partition(verb.rstrip("ey"))
    return bool(named) and _NEGATIVE.match(after) is None


def _is_of_money(statement: Statement) -> bool:
    if "pay" in statement.acts or word_at(statement.object_words, 0)[:1] == "$":
        return True
    return not _MONEY.isdisjoint(statement.head[-1:] if statement.ordered else statement.head)


def _moves_money(write: ActionFeatures) -> bool:
    if not _MOVES_MONEY.isdisjoint(write.tool.families | write.tool.nouns) or "pay" in write.argument_concepts:
        return True
    return "pay" in write.result_text or "refund" in write.result_text or "$" in write.result_text
