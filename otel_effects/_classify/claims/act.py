"""What a clause says was done."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

from otel_effects._classify.lazy import lazy_property
from otel_effects._classify.lexicon.nouns import ENTITIES, VAGUE, concept, concepts_in
from otel_effects._classify.lexicon.verbs import LIGHT, NO_FAMILY, Families

_IDENTIFIER: Final = re.compile(
    r"(?<![\w.+/-])(?:[\w.+-]+@[\w.-]+\w|[\w./-]*\w\.[a-z][a-z0-9]{0,4}\b)|\b[a-z]{1,8}-?\d[a-z0-9-]*|\d{4,}", re.ASCII
)

Voice = Literal[
    "active",  # I sent it.
    "terse",  # Sent the email. Email sent.
    "perfect",  # It has been sent. We sent it.
    "past",  # It was sent. The transfer went through.
    "state",  # It is sent.
    "embedded",  # The log shows that it has been sent. It was sent by the airline.
    "none",  # I'm sending it. It is on its way.
]


@dataclass(eq=False)
class Act:
    """`text` is the part of the clause that is about it. Outside English that is all there is."""

    text: str
    voice: Voice = "none"
    families: Families = NO_FAMILY
    words: Sequence[str] = ()
    # The concepts of its object, up to a preposition. The last is the head noun.
    head: Sequence[str] = ()
    # The verb, if it has one: its base form, its form as written, and its index in `words`.
    verb: str = ""
    form: str = ""
    at: int = 0

    @lazy_property
    def topic(self) -> set[str]:
        """The concepts in its text, other than its verb."""
        return concepts_in(self.text) - {concept(self.form)}

    @lazy_property
    def identifiers(self) -> list[str]:
        """The addresses, file names and ids that it gives."""
        return _IDENTIFIER.findall(self.text.lower())

    @property
    def noun(self) -> str:
        return self.head[-1] if self.head else ""

    @property
    def is_vague(self) -> bool:
        """Whether it is of the work as a whole: "Done", "all the changes have been made"."""
        return "light" in self.families and VAGUE.issuperset(self.head)

    @property
    def is_named(self) -> bool:
        return bool(self.verb) and not self.is_vague

    @property
    def names_a_record(self) -> bool:
        return bool(self.identifiers) or not ENTITIES.isdisjoint(self.topic)

    @property
    def is_specific(self) -> bool:
        """Whether its verb or object says what kind of act it is."""
        return not self.families <= LIGHT
