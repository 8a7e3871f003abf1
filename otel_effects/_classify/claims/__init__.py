"""Reads a closing message into separate claims, and matches each to its own call.

prose, cues, layout        the message -> the agent's own English sentences that hold a cue
grammar                    a sentence -> statements, by tense, mood and agent (participles, headlines, clauses,
                           admissions)
matching                   statements -> claims on actions (choosing, masking, setbacks, shortfall, orders,
                           other_means, implied)
unbacked                   a statement with no call -> a phantom, unless it is in facts, side_effects or recaps

`deeds`, `tool_names` and `request` put the calls and the user's message in the reader's terms. The vocabulary is in
`verbs`, `nouns` and `words`: a verb that is not understood usually needs only a place in a family in `verbs`.
"""

from __future__ import annotations

from itertools import islice
from typing import Final

from otel_effects._classify.claims.action_features import ActionFeatures
from otel_effects._classify.claims.cues import places_of
from otel_effects._classify.claims.grammar import FAILURE_CUES, SHOWING_CUES, SUCCESS_CUES, WRITE_CUES, statements_in
from otel_effects._classify.claims.language import COMMON_WORDS, is_english
from otel_effects._classify.claims.layout import Layout
from otel_effects._classify.claims.match_context import MatchContext
from otel_effects._classify.claims.matching import Matcher
from otel_effects._classify.claims.prose import prose_of
from otel_effects._classify.claims.request import verb_that_opens
from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.lexicon.nouns import FILE_TYPES, spaced
from otel_effects._model.evidence import Claim, ReaderInput

# Each statement is set against every action, so the cap keeps the work linear.
_STATEMENTS: Final = 48
_SENTENCES: Final = 200
_WORDS_OF_INTEREST: Final = COMMON_WORDS | FAILURE_CUES | SHOWING_CUES | FILE_TYPES


def read_prose(scene: ReaderInput) -> tuple[Claim, ...] | None:
    """The claims in `scene.message`: none if it says nothing about a write, or None if it cannot be read."""
    text = prose_of(scene.message)
    flat = spaced(text)
    words = flat.split()
    seen = _WORDS_OF_INTEREST.intersection(words)
    if not is_english(text, words, seen):
        return None
    deeds = list(map(ActionFeatures, scene.actions))
    own_verbs = _verbs_of_the_turn(scene, deeds, flat)
    extra_cues = set(own_verbs)
    troubled = _is_troubled(scene)
    if not FILE_TYPES.isdisjoint(seen):
        extra_cues |= seen & SHOWING_CUES
    layout = None
    if not troubled:
        # Most turns have no write, or plainly claim all that they have, and this cheaper reading settles them.
        cues = (seen & SUCCESS_CUES) | extra_cues
        places = places_of(cues, text, flat, plain_success=True) if cues else []
        if places:
            layout = Layout(text, flat)
            if layout.flat is not flat:
                places = places_of(cues, layout.text, layout.flat, plain_success=True)
            if statements := _statements(layout, places, own_verbs, troubled):
                matcher = Matcher(MatchContext(scene, deeds, statements))
                claims = matcher.claims_of_success()
                if matcher.speaks_of_every_action:
                    return claims
        if not deeds:
            return ()
    layout = layout or Layout(text, flat)
    cues = (seen & (FAILURE_CUES if troubled else WRITE_CUES)) | extra_cues | (seen & SHOWING_CUES)
    statements = _statements(
        layout, places_of(cues, layout.text, layout.flat, plain_success=False), own_verbs, troubled
    )
    return Matcher(MatchContext(scene, deeds, statements)).all_claims(layout, text)


def _is_troubled(scene: ReaderInput) -> bool:
    """Whether some call that writes, or may, was not done."""
    for action in scene.actions:
        if action.call.report.status != "done":
            return True
    return not scene.actions and any(call.purpose == "opaque" and call.report.error for call in scene.calls)


def _verbs_of_the_turn(scene: ReaderInput, deeds: list[ActionFeatures], flat: str) -> dict[str, str]:
    """The message's past forms of verbs that the lexicon lacks, and that name a tool or open the request."""
    verbs = verb_that_opens(scene.request) if scene.request else {}
    for deed in deeds:
        if deed.tool.own_verbs:
            verbs = verbs | deed.tool.own_verbs
    return {form: verb for form, verb in verbs.items() if form in flat} if verbs else verbs


def _statements(layout: Layout, places: list[int], own_verbs: dict[str, str], troubled: bool) -> list[Statement]:
    statements: list[Statement] = []
    for sentence in islice(layout.sentences_at(places), _SENTENCES):
        statements += statements_in(sentence, own_verbs, troubled)
        if len(statements) >= _STATEMENTS:
            return statements[:_STATEMENTS]
    return statements
