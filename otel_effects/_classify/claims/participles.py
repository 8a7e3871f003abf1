"""Parses a past-tense verb by its auxiliaries and subject: who acted, and whether it has happened.

One with no auxiliary is either a headline, which is a report in note style ("Email sent"), or an adjective.
"""

from collections.abc import Mapping
from typing import Final

from otel_effects._classify.claims import words
from otel_effects._classify.claims.sentences import Sentence
from otel_effects._classify.claims.statement import Form, Statement
from otel_effects._classify.claims.words import group_start, word_at
from otel_effects._classify.lexicon.verbs import FAMILIES, LEMMAS, LOOKING_PAST, PAST, PHRASAL, PHRASAL_PAST, Families
from otel_effects._classify.lexicon.words import word_set

_STRESS: Final = word_set("successfully now just")
_CHECKING_IN: Final = word_set("update book")
_HANDING_OVER: Final = word_set("assign")
_BEFORE_DONE: Final = word_set("it that you everything this , - :") | {""}
_NO_ADDRESSEE: Final = words.NO_OBJECT | word_set("you that about if earlier before") | {""}
_AFTER_DONE: Final = word_set(", - : ; and") | {""}

_NOUNS_IN_ING: Final = word_set("meeting booking shipping billing setting listing pending recurring staging")
NOT_IN_A_NOTE: Final = words.FINITE | words.SPEAKER | words.OTHER_PERSONS | LOOKING_PAST
NOT_FIRST: Final = words.NO_OBJECT | word_set("the a an any")
_NOTE_ENDS: Final = words.BREAKS | word_set("and which that")


def read_participle(
    sentence: Sentence, at: int, previous: Statement | None, tool_verbs: Mapping[str, str]
) -> Statement | None:
    tokens = sentence.tokens
    verb, phrasal = _verb_at(tokens, at, tool_verbs)
    if not verb:
        return None
    start = group_start(tokens, at)
    group = tokens[start:at]
    if not words.MODALS.isdisjoint(group):
        statement = _under_a_modal(sentence, verb, start, at)
    elif tokens[at] in ("done", "set") and _is_bare(tokens, start, at):
        return Statement("done" if words.NEGATIONS.isdisjoint(group) else "not_done", "bare", "", sentence, start, at)
    elif start and tokens[start - 1] in words.JOINS and words.AUXILIARIES.isdisjoint(group):
        statement = _coordinated(sentence, verb, start, at, previous)
    else:
        statement = previous and _with_a_gap(previous, verb, start, at)
        statement = statement or _with_its_own_subject(sentence, verb, start, at)
    if statement:
        if phrasal or tokens[at] == "wrote":
            # The next word is the verb's particle, so it does not show that the participle is an adjective.
            statement.hedged = statement.hedged and (previous is None or previous.hedged or statement.form != "active")
        statement.families = phrasal or statement.families
        is_the_user = word_at(tokens, at + 1 if statement.form == "active" else start - 1) == "you"
        if verb == "transfer" and is_the_user and "to" in tokens[at + 1 : at + 4]:
            statement.families = _HANDING_OVER
        statement.emphatic |= "successfully" in tokens[start : at + 3]
    return statement


def _verb_at(tokens: list[str], at: int, tool_verbs: Mapping[str, str]) -> tuple[str, Families | None]:
    word = tokens[at]
    if word == "checked":
        return ("check", _CHECKING_IN) if _checks_in(tokens, at) else ("", None)
    if word in ("told", "asked", "delivered") and not _addresses_someone_else(tokens, at):
        return "", None
    verb = PAST.get(word) or tool_verbs.get(word)
    if base := PHRASAL_PAST.get(word):
        # A short object may come between a verb and its particle.
        for particle in tokens[at + 1 : at + (4 if verb or base in ("let", "pass", "opt") else 2)]:
            if phrasal := PHRASAL.get((base, particle)):
                return (base, phrasal) if tokens[at + 1] not in ("me", "us") else ("", None)
    if verb or word in LOOKING_PAST or word in PHRASAL_PAST or len(word) < 5 or not word.isalpha():
        return verb or "", None
    return word, None


def _addresses_someone_else(tokens: list[str], at: int) -> bool:
    after = word_at(tokens, at + 1)
    before = word_at(tokens, group_start(tokens, at) - 1)
    is_own = before == "i" or (before == "and" and tokens[0] == "i")
    return is_own and after not in _NO_ADDRESSEE


def _checks_in(tokens: list[str], at: int) -> bool:
    """Whether "checked" means a check-in: "I checked you in", "you are checked in", but not "I checked in the logs"."""
    after = tokens[at + 1 : at + 3]
    is_of_a_guest = tokens[group_start(tokens, at) - 1] == "you" or (after == ["in"] and tokens[0] != "i")
    return after == ["you", "in"] or (after[:1] == ["in"] and is_of_a_guest)


def _under_a_modal(sentence: Sentence, verb: str, start: int, at: int) -> Statement | None:
    group = sentence.tokens[start:at]
    if "have" in group and ("may" in group or "might" in group):
        return Statement("unknown", "perfect", verb, sentence, start, at)
    if "be" in group and not words.NEGATIONS.isdisjoint(group):
        return Statement("not_done", "past" if "could" in group else "refusal", verb, sentence, start, at)
    return None


def _is_bare(tokens: list[str], start: int, at: int) -> bool:
    """Whether "done" or "set" stands alone with no object, as in "Done" and "You are all set"."""
    before = word_at(tokens, start - 1)
    if tokens[at] == "set" and "all" not in tokens[start:at] and before != "everything":
        return False
    after = word_at(tokens, at + 1)
    return before in _BEFORE_DONE and (after in _AFTER_DONE or (after == "for" and tokens[at] == "set"))


def _with_its_own_subject(sentence: Sentence, verb: str, start: int, at: int) -> Statement | None:
    tokens = sentence.tokens
    group, before, after = tokens[start:at], word_at(tokens, start - 1), word_at(tokens, at + 1)
    form = _form_of(group, before)
    if form is None or (form == "headline" and not is_headline(sentence, start, at)):
        return None
    # "Kim's updated address" is a possessive.
    has_object = after and after not in words.NO_OBJECT
    if form == "state" and group[-1] == "'s" and before not in ("it", "that") and has_object:
        return None
    if form == "active" and after == "that" and verb in ("confirm", "report", "establish"):
        return None
    negated = not words.NEGATIONS.isdisjoint(group)
    statement = Statement("not_done" if negated else "done", form, verb, sentence, start - (form == "active"), at)
    statement.emphatic = not _STRESS.isdisjoint(group) or (sentence.opens and sentence.text[-1] == "!")
    statement.hedged = "had" in group
    return statement


def _form_of(group: list[str], before: str) -> Form | None:
    if before == "to" or "be" in group or "get" in group or "gets" in group:
        return None
    passive: Form | None = None
    if "being" in group:
        return "progressive" if "is" in group or "are" in group else None
    if "been" in group:
        passive = "perfect"
    elif "was" in group or "were" in group or "got" in group:
        passive = "past"
    elif "is" in group or "are" in group or "'s" in group or "am" in group:
        passive = "state"
    if before in words.SPEAKER:
        # "I've been assigned" is done to the speaker.
        return None if passive else "active"
    if before == "you" and not passive and "successfully" in group:
        return "perfect"
    if passive or before in words.OTHER_PERSONS:
        return passive
    if "have" in group or "has" in group:
        return "active" if before == "and" and "have" in group else "outcome" if "successfully" in group else None
    return "headline" if words.AUXILIARIES.isdisjoint(group) else None


def _coordinated(sentence: Sentence, verb: str, start: int, at: int, previous: Statement | None) -> Statement | None:
    """Parse a verb after "and" or a comma, which shares the subject and auxiliaries of the verb before it."""
    tokens = sentence.tokens
    if previous is not None and previous.form != "bare":
        return _like(previous, verb, start, at)
    if shared := _after_a_passive(sentence, verb, start, at):
        return shared
    after = word_at(tokens, at + 1)
    has_object = after not in words.NO_OBJECT or word_at(tokens, start - 2) == "ahead"
    if has_object and _speaker_acted(tokens, start):
        return Statement("done", "active", verb, sentence, start, at)
    if (previous or tokens[0] in words.OPENERS or tokens[0] in LOOKING_PAST) and is_headline(sentence, start, at):
        return Statement("done", "headline", verb, sentence, start, at)
    return None


def _after_a_passive(sentence: Sentence, verb: str, start: int, at: int) -> Statement | None:
    """Parse a verb joined to a passive verb that is no write, as "sent" in "it was checked and sent"."""
    tokens = sentence.tokens
    if tokens[start - 1] != "and" or word_at(tokens, start - 2) not in LOOKING_PAST:
        return None
    first = group_start(tokens, start - 2)
    group = tokens[first : start - 2]
    form = _form_of(group, word_at(tokens, first - 1))
    if form not in ("perfect", "past") or not (words.MODALS.isdisjoint(group) and words.NEGATIONS.isdisjoint(group)):
        return None
    return Statement("done", form, verb, sentence, first, at)


def _with_a_gap(previous: Statement, verb: str, start: int, at: int) -> Statement | None:
    """Parse a verb whose auxiliaries are omitted, as "closed" in "it has been refunded and the ticket closed"."""
    tokens = previous.tokens
    joins = [place for place in range(max(previous.at, start - 4), start - 2) if tokens[place] == "and"]
    if previous.form not in ("perfect", "past") or previous.status != "done" or start != at or not joins:
        return None
    if tokens[joins[-1] + 1] not in words.DETERMINERS or not words.FINITE.isdisjoint(tokens[joins[-1] : at + 5]):
        return None
    statement = Statement("done", previous.form, verb, previous.sentence, start, at)
    statement.hedged = previous.hedged
    return statement if joins[-1] <= previous.at + 2 or not statement.next_word else None


def _like(previous: Statement, verb: str, start: int, at: int) -> Statement | None:
    """Build the statement for a verb joined to `previous`, whose form it takes. None if it is no claim."""
    tokens = previous.tokens
    if previous.status != "done" or not words.MODALS.isdisjoint(tokens[previous.at : start]):
        return None
    statement = Statement("done", previous.form, verb, previous.sentence, start, at)
    statement.hedged = previous.hedged
    after = statement.next_word
    has_object = bool(after) and after not in words.NO_OBJECT
    if previous.form == "active" and not has_object and at > previous.at + 2:
        # "I added the task, assigned to Kim" describes the task.
        statement.hedged |= tokens[start - 1] == "," or after in ("to", "for", "in", "on", "with")
    return None if has_object and previous.form not in ("active", "headline") else statement


def _speaker_acted(tokens: list[str], end: int) -> bool:
    """Whether the last finite clause before `end` is "I did" or "I have done"."""
    joined = tokens[end - 1] == "and"
    for at in range(end - 1, -1, -1):
        if tokens[at] in words.SPEAKER:
            rest = [word for word in tokens[at + 1 : end] if word not in words.ADVERBS and word != "have"]
            is_main_verb = joined or words.FINITE.isdisjoint(rest)
            return _is_past(word_at(rest, 0)) and words.MODALS.isdisjoint(rest) and is_main_verb
    # Note style omits the "I".
    is_note = _is_past(tokens[0]) and tokens[0] != "based"
    return is_note and joined and words.FINITE.isdisjoint(tokens[:end])


def _is_past(word: str) -> bool:
    return word in LOOKING_PAST or word in PAST or (word.endswith("ed") and word != "need")


def is_headline(sentence: Sentence, start: int, at: int) -> bool:
    """Whether the participle at `at`, with no auxiliary, is a terse report ("Email sent"). Adverbs begin at `start`."""
    tokens = sentence.tokens
    first = start
    while first and tokens[first - 1] not in words.BREAKS and tokens[first - 1] != ",":
        first -= 1
    subject = tokens[first:start]
    if "successfully" in tokens[start : at + 2] and words.FINITE.isdisjoint(subject):
        return True
    if word_at(tokens, first - 1) == "," and not words.FINITE.isdisjoint(tokens[:first]):
        return False
    return _follows_its_noun(tokens, subject, at) if subject else _leads_a_note(sentence, start, at)


def _leads_a_note(sentence: Sentence, start: int, at: int) -> bool:
    """Whether the participle opens a terse report: "Sent the email", but not "Updated details:" or "Created: 3 May"."""
    tokens = sentence.tokens
    word, after = tokens[at], word_at(tokens, at + 1)
    if word in ("given", "taken", "done", "written"):
        return word == "done" and not after
    is_label = after == ":" or (after in ("to", "by", "on", "at") and word_at(tokens, at + 2) == ":")
    # "Set the priority" may be an instruction.
    if word in FAMILIES or is_label:
        return (sentence.opens and not start) or sentence.lead == "actions"
    if after in words.DETERMINERS:
        return True
    after_a_comma = word_at(tokens, start - 1) == ","
    if start and (after_a_comma or not after) and tokens[0] not in words.OPENERS:
        return not after_a_comma and (sentence.is_item or sentence.opens)
    if sentence.opens and not at and (any(map(str.isdigit, "".join(tokens[1:3]))) or after in ("in", "to")):
        return True
    return tokens[-1] != ":" and words.FINITE.isdisjoint(tokens[at : at + 6]) and ":" not in tokens[at : at + 4]


def _follows_its_noun(tokens: list[str], subject: list[str], at: int) -> bool:
    """Whether noun and participle form a terse report: "Email sent to Kim", not "The email sent to Kim has bounced"."""
    after = word_at(tokens, at + 1)
    if (after and after not in words.NO_OBJECT) or tokens[at] in ("run", "put", "split", "requested"):
        return False
    lacks_a_noun = subject[-1] in words.DETERMINERS or subject[-1] in words.NO_OBJECT
    if len(subject) > 8 or subject[0] in NOT_FIRST or lacks_a_noun:
        return False
    is_gerund = subject[0].endswith("ing") and subject[0] not in _NOUNS_IN_ING
    is_order = subject[0] in LEMMAS and word_at(subject, 1) in words.DETERMINERS
    if is_gerund or is_order or not NOT_IN_A_NOTE.isdisjoint(subject):
        return False
    last = at
    while last < len(tokens) and tokens[last] not in _NOTE_ENDS:
        last += 1
    if word_at(tokens, last) in ("that", "which") and "been" in tokens[last:]:
        return False
    return words.FINITE.isdisjoint(tokens[at:last])
