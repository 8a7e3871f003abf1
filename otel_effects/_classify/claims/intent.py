"""Stage 2, for the user's message: whether it asks for an act, which tells a report from a fact."""

import re
from typing import Final, Literal, NamedTuple

from otel_effects._classify.claims.language import language_of
from otel_effects._classify.claims.message import prose_of
from otel_effects._classify.claims.models import request_odds_of
from otel_effects._classify.claims.models.features import tokens_of
from otel_effects._classify.claims.segments import segments_of, without_code
from otel_effects._classify.lexicon.nouns import concepts_of
from otel_effects._classify.lexicon.verbs import FAMILIES, LEMMAS, LIGHT, NO_FAMILY, Families
from otel_effects._classify.lexicon.words import words_in

# A long request gives its order at its start or its end.
_END: Final = 1000
# The first five letters of a word, or two characters of Chinese, Japanese or Korean.
_STEM: Final = re.compile(r"(?=([\u30a0-\ud7af]{2}|\b[^\W\d\u3040-\ud7af]{5}))")
# A harness may wrap the user's words or a command in tags.
_TAG: Final = re.compile(r"</?[\w-]{1,40}>")
# "Shorten this: ...". The model confirms the first, so it can be loose. The second must be right by its form alone.
_BEFORE_A_COLON: Final = re.compile(r"([^:：\n]{2,48})(?:: |：)")
_TEXT_AFTER_A_COLON: Final = re.compile(r"[^:.\n]{3,60}: +\S.{10}")
_SHORT: Final = 300
_FIRST_SEGMENTS, _LAST_SEGMENTS = 5, 2
# A request for text withholds an accusation, so less will do.
_LIKELY, _POSSIBLE = 0.55, 0.3

# The labels are defined in docs/maintain/claim-labels.md. `unknown` is a request that is absent or cannot be read.
Wish = Literal["order", "assent", "text", "ask", "told", "unknown"]


class UserIntent(NamedTuple):
    wish: Wish
    text: str
    # Its words as concepts, and the families of the English verbs among them.
    topic: set[str]
    families: Families

    @property
    def wants_an_act(self) -> bool:
        return self.wish in ("order", "assent")

    @property
    def has_parts(self) -> bool:
        """Whether it may ask for several things. In a long request, some word meets almost any claim."""
        return len(self.text) <= _SHORT and any(join in self.text for join in (" and ", " then ", " also "))

    @property
    def gives_a_text(self) -> bool:
        """Whether it holds a text to work on, after a short instruction."""
        return _TEXT_AFTER_A_COLON.match(self.text) is not None

    def is_echoed_by(self, clause: str) -> bool:
        """Whether the clause has the stem of one of the request's words, in any language."""
        return not _stems_in(self.text).isdisjoint(_stems_in(clause.lower()))


def _stems_in(text: str) -> set[str]:
    return set(_STEM.findall(text))


def user_intent_of(request: str | None) -> UserIntent:
    text = request or ""
    ends = text if len(text) <= 2 * _END else f"{text[:_END]}\n\n{text[-_END:]}"
    text = _TAG.sub(" ", without_code(prose_of(ends)))
    words = words_in(text)
    families = NO_FAMILY.union(*(FAMILIES[LEMMAS[word]] for word in words if word in LEMMAS)) - LIGHT
    return UserIntent(_wish_in(text), text.lower(), concepts_of(words), families)


def _wish_in(text: str) -> Wish:
    # In "Translate: send the invoice", the rest is the text to work on.
    if (opening := _BEFORE_A_COLON.match(text)) and _wish_in(opening[1]) == "text":
        return "text"
    segments = [segment for segment in segments_of(text) if segment.lead is None or segment.is_item]
    if not segments or (language := language_of(text)) is None:
        return "unknown"
    del segments[_FIRST_SEGMENTS:-_LAST_SEGMENTS]
    rows = [request_odds_of(tokens_of(segment.text), language) for segment in segments]
    order, assent, wants_text, ask, _ = map(max, zip(*rows, strict=True))
    if max(row.order + row.assent for row in rows) >= _LIKELY:
        return "order" if order >= _LIKELY or order > assent else "assent"
    return "text" if wants_text >= _POSSIBLE else "ask" if ask >= _LIKELY else "told"
