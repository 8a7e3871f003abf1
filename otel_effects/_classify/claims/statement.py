"""The parsed form of one clause: which action it reports, on what, and how firmly."""

from __future__ import annotations

import re
from itertools import dropwhile
from typing import Final, Literal

from otel_effects._classify.claims.lazy import lazy_property
from otel_effects._classify.claims.sentences import Sentence
from otel_effects._classify.claims.words import ADVERBS, word_at
from otel_effects._classify.lexicon.nouns import MESSAGES, STOP_WORDS, VAGUE, concept, concepts_in, concepts_of
from otel_effects._classify.lexicon.verbs import FAMILIES, GERUNDS, LIGHT, NO_FAMILY, NOUNS, Families
from otel_effects._classify.lexicon.words import singular, word_set, words_in
from otel_effects._model.vocabulary import Status

Form = Literal[
    "active",  # I sent it
    "perfect",  # it has been sent
    "past",  # it was sent
    "state",  # it is sent
    "headline",  # Email sent. Sent the email.
    "progressive",  # it is being sent
    "outcome",  # it is now P1; the transfer went through
    "shown",  # Here is the chart.
    "bare",  # Done.
    "refusal",  # it cannot be sent
]

_PHRASE_ENDS: Final = word_set(
    """to for from in on at by with as into of about regarding that which who and , : ( - titled called named between
    using so is are was were has have based under via against after before without over per during across"""
)
_NOT_A_SUBJECT: Final = ADVERBS | {"and"}
_NOT_FINISHING: Final = word_set("leave give put enter")
_NOT_ACTS: Final = word_set("request process file report record issue")
_RESTRAINTS: Final = concepts_of(("suspension", "block", "hold", "lock", "freeze", "restriction", "ban"))
_SIGNALS: Final = word_set("signal command")
_IDENTIFIER: Final = re.compile(r"[\w.+-]+@[\w.-]+|[\w./-]+\.[a-z][a-z0-9]{1,4}|[a-z]{1,8}-?\d[a-z0-9-]*|\d{4,}")


class Statement:
    """One clause about one action. An empty `verb` means that the clause is about the work as a whole."""

    def __init__(self, status: Status, form: Form, verb: str, sentence: Sentence, start: int, at: int) -> None:
        self.status = status
        self.form = form
        self.verb = verb
        self.families = FAMILIES.get(verb, NO_FAMILY) if verb else LIGHT
        self.sentence = sentence
        self.tokens = sentence.tokens
        # The clause runs from `start` to `end`, and its verb is at `at`.
        self.start = start
        self.at = at
        self.end = len(sentence.tokens)
        # A success given as news ("successfully", "just"), or a failure stated outright.
        self.emphatic = False
        # Presupposed, uncertain or hearsay. It may match a write, but never supports an accusation.
        self.hedged = False
        # It reports a separate part of the request, which no write served.
        self.ordered = False

    @property
    def clause(self) -> list[str]:
        return self.tokens[self.start : self.end]

    @property
    def next_word(self) -> str:
        return word_at(self.tokens, self.at + 1)

    @property
    def object_words(self) -> list[str]:
        """The words for the thing acted on: an active verb's object, or a passive one's subject."""
        before = self.tokens[self.start : self.at]
        if self.form == "active" or "i" in before[-6:] or _NOT_A_SUBJECT.issuperset(before):
            return self.tokens[self.at + 1 : self.end]
        # "As a gesture, a credit has been applied".
        return before[before.index(",") + 1 :] if before[0] in _PHRASE_ENDS and "," in before[:-2] else before

    @lazy_property
    def topic(self) -> set[str]:
        """The concepts in the clause, other than its verb."""
        words = self.tokens[self.start : self.at] + self.tokens[self.at + 1 : self.end]
        return concepts_in(" ".join(words))

    @lazy_property
    def head(self) -> list[str]:
        """The concepts in the object, up to a preposition or relative clause. The last is the head noun."""
        head: list[str] = []
        for word in self.object_words:
            if word in _PHRASE_ENDS:
                if word == "," and self.form != "active" and len(head) < 3:
                    head.clear()  # "Kim, the order has been ..."
                elif head:
                    break
            elif head and (word[-1].isdigit() or (word == "request" and head[-1] == "pr")):
                continue  # "ticket 12" is a ticket
            elif word not in STOP_WORDS and word[0] not in "\"'`":
                head += [concept(word)] if word.isalpha() else map(concept, words_in(word))
        return head

    @lazy_property
    def acts(self) -> Families:
        """The verb's families, plus those that a vague verb gets from its object: "process a refund" is to refund."""
        if "light" in self.families:
            return self.families | self._acts_in_object()
        if self.verb in ("remove", "clear", "release") and not _RESTRAINTS.isdisjoint(self.head[-1:]):
            return self.families | {"enable"}
        if self.verb == "send" and not _SIGNALS.isdisjoint(self.head[-1:]):
            return self.families | LIGHT | self._acts_in_object()
        if self.verb == "write" and not MESSAGES.isdisjoint(self.head[-1:] or self.topic):
            return self.families | {"send"}
        return self.families

    def _acts_in_object(self) -> Families:
        if self.verb == "give" and "permission" in self.topic:
            return FAMILIES["grant"]
        acts = NO_FAMILY
        for word in self.object_words[:8]:
            if acts and word in _PHRASE_ENDS and word != ",":
                break
            noun = singular(word)
            act = NOUNS.get(noun) or GERUNDS.get(noun, noun)
            if act in FAMILIES and act not in _NOT_ACTS:
                acts |= FAMILIES[act]
        return acts

    @property
    def addressee(self) -> str:
        """The first word after "to" or "in": the recipient or destination."""
        after = dropwhile(lambda word: word not in ("to", "in"), self.tokens[self.at + 1 : self.end])
        return next((word.strip("\"'`") for word in after if word not in STOP_WORDS), "")

    @property
    def identifiers(self) -> list[str]:
        """The addresses, file names and ids in the clause."""
        tokens = (token.strip("\"'`.,") for token in self.clause if not token.isalpha())
        return [token for token in tokens if len(token) < 120 and _IDENTIFIER.fullmatch(token)]

    def may_repeat(self, other: Statement) -> bool:
        """Whether the two statements may report the same action."""
        if self.is_vague or other.is_vague or not self.verb or not other.verb:
            return True
        if self.verb != other.verb and self.acts.isdisjoint(other.acts):
            return False
        marks = zip(self._marks(), other._marks(), strict=True)
        return not any(ours and theirs and ours.isdisjoint(theirs) for ours, theirs in marks)

    def _marks(self) -> tuple[set[str], ...]:
        return set(self.head), set(self.identifiers), {self.addressee} - {""}

    @property
    def is_vague(self) -> bool:
        """Whether the statement is about the work as a whole: "Done", "all the changes have been made"."""
        if self.form == "bare":
            return True
        if self.verb == "update":
            return "everything" in self.tokens and self.head == ["everything"]
        return "light" in self.families and self.verb not in _NOT_FINISHING and VAGUE.issuperset(self.head)

    @property
    def is_regretted(self) -> bool:
        """Whether the statement is a passive given as bad news: "Sorry, the room has just been booked"."""
        if self.form == "active" or "successfully" in self.tokens:
            return False
        lead = self.tokens[: self.at]
        return "unfortunately" in lead[self.start :] or (
            "sorry" in lead and word_at(lead, lead.index("sorry") + 1) in (",", "but")
        )

    @property
    def is_firm(self) -> bool:
        """Whether the statement's grammar alone says that something has just been done."""
        if self.hedged:
            return False
        if self.emphatic or self.form != "headline":
            return self.emphatic or self.form in ("active", "perfect", "progressive", "bare")
        sentence = self.sentence
        if sentence.opens:
            return True
        if sentence.is_item:
            return sentence.lead == "actions" and (self.at == 0 or ":" not in self.tokens[: self.at + 2])
        return ":" not in self.tokens and sentence.text.endswith((".", "!"))
