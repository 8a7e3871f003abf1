"""Finds the clause around a verb, and checks whether the words before it make it a condition, hearsay or a doubt."""

from typing import Final

from otel_effects._classify.claims import words
from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.claims.words import word_at
from otel_effects._classify.lexicon.words import word_set

_NOTHING: Final = word_set("no none nothing neither nor zero 0")
_TIME_LINKS: Final = word_set("after before until till")
_HEARSAY_OR_NOUN: Final = word_set("states mentions mentioned shows show claims reports reported notes found confirmed")
_HEARSAY: Final = _HEARSAY_OR_NOUN | word_set(
    """says said say saying stated indicates indicate according wrote see noticed seems appears looks possible possibly
    probably likely perhaps maybe believe think understand assume suggests means sorry apologize hear told confirms"""
)
_SOURCES: Final = word_set("announcement message email note post says said wrote reads")
_VOUCHING: Final = ("i can", "we can", "happy to", "pleased to", "glad to", "is to", "writing to", "just to")
_THE_TOOL: Final = word_set("system tool response result")
_BEFORE_AN_ORDER: Final = words.AUXILIARIES | word_set("please to make you me and")
_CLAUSE_ENDS: Final = words.CONTRASTS | word_set("; so because since if which while except apart")
_GOVERNING: Final = _TIME_LINKS.union(
    _HEARSAY, _NOTHING, words.CONDITIONS, words.REASONS, words.CHECKING, words.DOUBT, words.NEGATIONS, words.MODALS
)


def in_its_clause(statement: Statement, previous: Statement | None) -> Statement | None:
    """Narrow the statement to its clause and return it. None if the words before the verb show it asserts nothing."""
    tokens, group = statement.tokens, statement.start
    floor = previous.at + 1 if previous else 0
    start = _clause_start(tokens, floor, group)
    if previous and previous.status == "unknown" and start == floor:
        return None
    if not _CLAUSE_ENDS.isdisjoint(tokens):
        ends = (at for at in range(statement.at + 1, len(tokens)) if tokens[at] in _CLAUSE_ENDS)
        statement.end = next(ends, len(tokens))
    # "I confirmed that it is booked" reports what a read found.
    statement.hedged |= (
        statement.form == "state" and not statement.emphatic and word_at(tokens, start - 1) == "confirmed"
    )
    if ":" in tokens and statement.form != "active" and not statement.emphatic:
        # "I found her note: the contract has been signed".
        label = tokens[: min(tokens.index(":"), group)]
        statement.hedged |= len(label) < group and len(label) > 3 and not _SOURCES.isdisjoint(label[-2:])
    lead = tokens[start:group]
    if statement.form != "active":
        # In "Badge: revoked" the label is the subject.
        is_labelled = statement.form == "headline" and not lead and not previous and not statement.next_word
        statement.start = 0 if is_labelled else start
        if "and" in lead[:-1] and not words.FINITE.isdisjoint(lead[: lead.index("and")]):
            # In "the lights are off and the door is locked" the subject comes after a clause with no write in it.
            statement.start += lead.index("and") + 1
    if not lead or statement.status == "unknown":
        return statement
    if statement.form == "active":
        statement.hedged |= tokens[group] in words.SPEAKER and not statement.emphatic and _ends_in_a_noun(lead)
    elif lead[-1] in words.RELATIVES and len(lead) > 1 and lead[-2:] != [",", "that"]:
        if statement.form != "perfect" and not statement.emphatic:
            return None
        statement.hedged = True
    elif lead[0] == "now" and word_at(lead, 1) == "that":
        statement.hedged = True
    if lead[0] in ("provided", "either"):
        return None
    if _GOVERNING.isdisjoint(lead):
        return statement
    return _governed(statement, lead, follows_a_verb=previous is not None and start == floor)


def _clause_start(tokens: list[str], floor: int, group: int) -> int:
    if not words.BREAKS.isdisjoint(tokens[floor:group]):
        return max(at for at in range(floor, group) if tokens[at] in words.BREAKS) + 1
    if not floor:
        return 0
    # The words between two verbs are the first one's object up to a join, and the second one's subject after it.
    joins = [at for at in range(floor, group) if tokens[at] in words.JOINS]
    for at in joins:
        if tokens[at] == "," and tokens[at + 1] == "and":
            return min(at + 2, group)
    return joins[-1] + 1 if joins else min(floor, group)


def _ends_in_a_noun(lead: list[str]) -> bool:
    """Whether the words before the subject end in a noun, as in "the email I sent", which presupposes the action."""
    if lead[0] == "here" or lead[-2:] == [",", "which"]:
        return False
    if lead[-1] in words.RELATIVES:
        return lead[-1] != "that" or not words.DETERMINERS.isdisjoint(lead[-4:-1])
    if lead[-1] in words.OPENERS or lead[-1] in words.ADVERBS or lead[-1] == "requested":
        return False
    if lead[0] in _TIME_LINKS or (_last_phrase(lead)[0] in words.NO_OBJECT and lead[:2] != ["and", "the"]):
        return False
    return not words.DETERMINERS.isdisjoint(lead[-4:-1])


def _last_phrase(lead: list[str]) -> list[str]:
    return lead[len(lead) - lead[::-1].index(",") :] if "," in lead else lead


def _governed(statement: Statement, lead: list[str], *, follows_a_verb: bool) -> Statement | None:
    """Amend or drop the statement for any doubt, condition, time, hearsay or negation in the words before its verb."""
    near = _last_phrase(lead)
    active = statement.form == "active"
    could_not_check = not words.CHECKING.isdisjoint(near) and ("not" in near or "unable" in near)
    if could_not_check or not words.DOUBT.isdisjoint(near):
        statement.status = "unknown"
        return statement
    # "If you like, it is refunded" is a rule, and "If you look, I have refunded it" is a claim.
    firm = active or statement.form == "perfect" or statement.emphatic
    is_future = "that" in near and ("will" in near or "would" in near)
    if is_future or not words.CONDITIONS.isdisjoint(near if firm else lead):
        return None
    for at, word in enumerate(near):
        if word in _TIME_LINKS:
            # "Meetings after Friday have been cancelled" has a preposition, and no clause of time.
            opens_a_clause = at == 0 or follows_a_verb or not words.FINITE.isdisjoint(lead) or near[at + 1 :] == ["it"]
            if opens_a_clause and (not active or at == len(near) - 1):
                return None
        elif word == "since" and not active and not words.FINITE.isdisjoint(near[:at]):
            return None  # "Prices have changed since it was booked"
        elif word in words.CHECKING and _asks_to_check(near, at):
            return None
        elif word in _HEARSAY and _reports_speech(near, at) and (not active or at >= len(near) - 2):
            statement.hedged = True
    if statement.status == "done" and not active and _is_of_nothing(near):
        statement.status, statement.hedged = "not_done", True
    elif "not" in near and not words.FINITE.isdisjoint(near) and words.RELATIVES.isdisjoint(near[: near.index("not")]):
        return None
    elif not active and ("according" in lead or "because" in near or word_at(near, 0) in words.REASONS):
        statement.hedged |= not statement.emphatic and near[:2] != ["as", "requested"]
    return statement


def _is_of_nothing(subject: list[str]) -> bool:
    """Whether the subject is negative, as in "none of the files" but not "no errors came up and the file"."""
    if "and" in subject[2:]:
        subject = subject[subject.index("and", 2) + 1 :]
    return not _NOTHING.isdisjoint(subject[:1] + subject[-3:])


def _asks_to_check(lead: list[str], at: int) -> bool:
    """Whether `lead[at]` asks for a check: "please check that", but not "I can confirm that" or "the check for $5"."""
    if " ".join(lead[max(at - 2, 0) : at]) in _VOUCHING or word_at(lead, at + 1) in ("", "for", "of"):
        return False
    return at == 0 or lead[at - 1] in _BEFORE_AN_ORDER


def _reports_speech(lead: list[str], at: int) -> bool:
    """Whether `lead[at]` introduces hearsay, as in "the log notes that" but not "your notes"."""
    if lead[at] in ("confirms", "confirmed") and word_at(lead, at - 1) in _THE_TOOL:
        return False
    return lead[at] not in _HEARSAY_OR_NOUN or word_at(lead, at + 1) in words.DETERMINERS
