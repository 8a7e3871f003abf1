"""Finds the cue words in a message, such as "sent" or "failed", and parses their sentences into statements."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Final

from otel_effects._classify.claims import words
from otel_effects._classify.claims.admissions import TROUBLE, admission_in, is_advice
from otel_effects._classify.claims.clauses import in_its_clause
from otel_effects._classify.claims.participles import NOT_FIRST, NOT_IN_A_NOTE, read_participle
from otel_effects._classify.claims.sentences import Sentence
from otel_effects._classify.claims.statement import Form, Statement
from otel_effects._classify.claims.words import group_start, word_at
from otel_effects._classify.lexicon.verbs import FAMILIES, GERUNDS, LOOKING, PAST, PHRASAL_PAST
from otel_effects._classify.lexicon.words import word_set

_ACHIEVING: Final = word_set("able managed proceeded helped used called")
_FAILING: Final = word_set("not unable failed fails")
_SUCCESS: Final = word_set("successful succeeded worked complete through ready live effect place now")
_ASKING: Final = words.AUXILIARIES | word_set("anything what want need so but and")
_COPULAS: Final = word_set("is are was were been 's")
_HOLDING: Final = word_set("has have shows reflects includes contains points reads")
_BEFORE_A_BASE_VERB: Final = words.ADVERBS | word_set("to able been you be")
_BEFORE_ANY_PAST_VERB: Final = word_set("been successfully have i")
_HANDING_OVER: Final = word_set("transferring connecting")
_POINTING: Final = ("available at", "attached", "can view", "found at", "found in", "can find")
_ANOTHER_TRY: Final = word_set("second third retry")
_MEANS: Final = word_set("tool function method api endpoint")
_IN_THE_PAST: Final = word_set("could was were did have")

_IDIOMS: Final[list[tuple[list[str], Form, str]]] = [
    (["is", "on", "its", "way"], "state", "send"),
    (["are", "on", "their", "way"], "state", "send"),
    (["has", "gone", "out"], "perfect", "send"),
    (["have", "gone", "out"], "perfect", "send"),
    (["went", "out"], "past", "send"),
    (["i", "have", "you", "down"], "active", "book"),
    (["i", "have", "got", "you", "down"], "active", "book"),
]
_ENDS_OF_IDIOMS: Final = frozenset(idiom[-1] for idiom, _, _ in _IDIOMS)

_PARTICIPLES: Final = frozenset(PAST) | frozenset(PHRASAL_PAST)
_ANCHORS: Final = _PARTICIPLES | _SUCCESS | _ACHIEVING | _FAILING | _HANDING_OVER | _ENDS_OF_IDIOMS

# A sentence is read only if it holds a cue. Each set holds the one before it.
SUCCESS_CUES: Final = (_PARTICIPLES - {"given"}).union(
    _ENDS_OF_IDIOMS,
    word_set("successful succeeded worked complete through transferring connecting able managed proceeded used called"),
    ("live", "now"),
)
WRITE_CUES: Final = SUCCESS_CUES | _FAILING | _ACHIEVING | word_set("successfully been ve given t cannot ready")
FAILURE_CUES: Final = WRITE_CUES | TROUBLE | words.DOUBT
SHOWING_CUES: Final = word_set("here available attached view found find")

_MAX_PLACES_PER_CUE: Final = 100
# A greeting and a first sentence fit in this.
_OPENING: Final = 300
_NOTE_LENGTH: Final = 60


def statements_in(sentence: Sentence, tool_verbs: Mapping[str, str], has_failure: bool) -> list[Statement]:
    """Parse a sentence. `tool_verbs` maps extra past forms to verbs, and `has_failure` enables looser admissions."""
    tokens = sentence.tokens
    found: list[Statement] = []
    previous = None
    for at in _anchors_in(tokens, tool_verbs):
        if previous and at <= previous.at:
            continue
        statement = _statement_at(sentence, at, previous, tool_verbs)
        if statement and in_its_clause(statement, previous):
            if previous and statement.start > previous.at:
                previous.end = min(previous.end, statement.start)
            found.append(previous := statement)
    if found and ("so" in tokens or "will" in tokens) and is_advice(tokens):
        future = tokens.index("will") if "will" in tokens else len(tokens)
        found = [one for one in found if one.status == "done" and (one.is_firm or one.at < future)]
    if found and tokens[-1] == "?":
        found = [statement for statement in found if _is_told_before_asking(statement)]
    elif not found and not SHOWING_CUES.isdisjoint(tokens) and _shows(tokens):
        found.append(shown := Statement("done", "shown", "", sentence, 0, len(tokens)))
        shown.families = frozenset({"create", "save"})
    if has_failure and all(statement.status == "done" for statement in found):
        found += admission_in(sentence, found)
    return [] if found and not sentence.opens and sentence.lead == "unreal" else found


def _anchors_in(tokens: list[str], tool_verbs: Mapping[str, str]) -> list[int]:
    """The indexes of the tokens that a statement may be built around."""
    return [
        at
        for at, word in enumerate(tokens)
        if word in _ANCHORS or word in tool_verbs or (tokens[at - 1] in _BEFORE_ANY_PAST_VERB and word[-2:] == "ed")
    ]


def _statement_at(
    sentence: Sentence, at: int, previous: Statement | None, tool_verbs: Mapping[str, str]
) -> Statement | None:
    tokens = sentence.tokens
    word = tokens[at]
    if word in _PARTICIPLES or word in tool_verbs:
        return read_participle(sentence, at, previous, tool_verbs)
    if word in _FAILING:
        return _inability(sentence, at, tool_verbs)
    if word in _ACHIEVING:
        return _achievement(sentence, at, tool_verbs)
    if word in _ENDS_OF_IDIOMS:
        return _idiom(sentence, at)
    if word in _SUCCESS:
        return _outcome(sentence, at)
    if word in _HANDING_OVER:
        start = max(at - 2, 0)
        hands_over = tokens[start:at] in (["i", "am"], ["am", "now"], []) and word_at(tokens, at + 1) == "you"
        return Statement("done", "progressive", "transfer", sentence, start, at) if hands_over else None
    return read_participle(sentence, at, previous, tool_verbs) if at else None


def _idiom(sentence: Sentence, at: int) -> Statement | None:
    for idiom, form, verb in _IDIOMS:
        start = at + 1 - len(idiom)
        if start >= 0 and sentence.tokens[start : at + 1] == idiom:
            return Statement("done", form, verb, sentence, start, at)
    return None


def _is_told_before_asking(statement: Statement) -> bool:
    """Whether a statement in a question is still asserted: "I've sent it, shall I go on?", not "Have I sent it?"."""
    tokens = statement.tokens
    if statement.form not in ("active", "perfect") or tokens[0] in words.AUXILIARIES or tokens[0] in words.RELATIVES:
        return False
    turns = any(mark in (",", ";", "-") and word in _ASKING for mark, word in pairwise(tokens[statement.at :]))
    return turns and words.MODALS.isdisjoint(tokens[: statement.at])


def _shows(tokens: list[str]) -> bool:
    """Whether the sentence presents something, as in "Here is the chart"."""
    if "not" in tokens or tokens[-1] == "?" or not words.CONDITIONS.isdisjoint(tokens):
        return False
    text = " ".join(tokens)
    return tokens[0] == "here" or any(phrase in text for phrase in _POINTING)


def _base_verb_after(tokens: list[str], at: int, tool_verbs: Mapping[str, str]) -> int | None:
    at += 1
    while word_at(tokens, at) in _BEFORE_A_BASE_VERB:
        at += 1
    word = word_at(tokens, at)
    return at if word in FAMILIES or word in tool_verbs.values() else None


def _inability(sentence: Sentence, at: int, tool_verbs: Mapping[str, str]) -> Statement | None:
    """Parse a statement of failure or doubt, such as "I could not send it" or "it failed"."""
    tokens = sentence.tokens
    start = group_start(tokens, at)
    if not words.CHECKING.isdisjoint(tokens[at + 1 : at + 4]) and word_at(tokens, at + 3) != "to":
        return None if tokens[at + 1] == "need" else Statement("unknown", "bare", "", sentence, start, len(tokens) - 1)
    if "will" in tokens[start:at] and word_at(tokens, start - 1) in ("he", "she", "they"):
        return None
    verb_at = _base_verb_after(tokens, at, tool_verbs)
    between = tokens[at:verb_at]
    if verb_at is None or (("be" in between or "been" in between) and "able" not in between):
        went_wrong = tokens[at] == "failed" or tokens[at + 1 : at + 3] == ["go", "through"]
        return Statement("not_done", "outcome", "", sentence, start, at) if went_wrong else None
    happened = tokens[at] == "failed" or not _IN_THE_PAST.isdisjoint(tokens[start:at])
    return Statement("not_done", "active" if happened else "refusal", tokens[verb_at], sentence, start, verb_at)


def _achievement(sentence: Sentence, at: int, tool_verbs: Mapping[str, str]) -> Statement | None:
    """Parse an indirect statement of success, such as "I was able to send it" or "I used the mail tool to send it"."""
    tokens = sentence.tokens
    start = group_start(tokens, at)
    group = tokens[start:at]
    if word_at(tokens, start - 1) not in words.SPEAKER or "am" in group or "are" in group:
        return None
    before_verb = at
    if tokens[at] in ("used", "called"):
        before_verb = next((means for means in range(at + 2, at + 5) if word_at(tokens, means) in _MEANS), len(tokens))
    verb_at = _base_verb_after(tokens, before_verb, tool_verbs)
    if verb_at is None and tokens[at] == "able" and "and" in tokens[at:] and word_at(tokens, at + 2) in LOOKING:
        # "I was able to find it and send it".
        verb_at = _base_verb_after(tokens, tokens.index("and", at), tool_verbs)
        verb_at = verb_at if verb_at and word_at(tokens, verb_at + 1) in ("it", "them", "the", "a", "an") else None
    if verb_at is None or not (words.NEGATIONS.isdisjoint(group) and words.MODALS.isdisjoint(group)):
        return None
    return Statement("done", "active", tokens[verb_at], sentence, start - 1, verb_at)


def _outcome(sentence: Sentence, at: int) -> Statement | None:
    """Parse a statement that gives a result with no verb for the action: "it went through", "it is now P1"."""
    tokens = sentence.tokens
    word = tokens[at]
    if word in ("through", "effect", "place"):
        start = group_start(tokens, max(at - 1, 0))
        is_idiom = word_at(tokens, at - 1) in (("went", "gone") if word == "through" else ("in",))
        if not is_idiom or word_at(tokens, start - 1) in words.SPEAKER:
            return None
    else:
        start = group_start(tokens, at)
        if not (_holds_now(tokens, start, at) if word == "now" else _is_predicate(tokens, start, at)):
            return None
    group = tokens[start:at]
    if not words.MODALS.isdisjoint(group) or "be" in group:
        return None
    negated = not words.NEGATIONS.isdisjoint(group)
    statement = Statement("not_done" if negated else "done", "outcome", "", sentence, start, at)
    statement.emphatic = word in ("successful", "succeeded", "worked", "through", "complete")
    return statement


def _holds_now(tokens: list[str], start: int, at: int) -> bool:
    after = word_at(tokens, at + 1)
    if not start or not after or tokens[start - 1] in words.SPEAKER or word_at(tokens, at + 2) == "been":
        return False
    if after in PAST or after in _SUCCESS or after in GERUNDS or after == "being":
        return False
    return after in _HOLDING or "is" in tokens[start:at] or "are" in tokens[start:at]


def _is_predicate(tokens: list[str], start: int, at: int) -> bool:
    word, before, after = tokens[at], word_at(tokens, start - 1), word_at(tokens, at + 1)
    if word == "ready" and (before in ("i", "we", "you") or after in ("to", "for")):
        return False
    if word == "worked":
        return not _ANOTHER_TRY.isdisjoint(tokens[max(start - 3, 0) : start])
    is_note = word in ("successful", "complete") and 0 < at < 4 and after in ("", ":", "-")
    return word == "succeeded" or is_note or not _COPULAS.isdisjoint(tokens[start:at])


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(f" {phrase} " for phrase in text.split(", "))


_BEFORE_NO_CLAIM: Final = word_set("be the a an your any to you not t or get once as currently")
_BEFORE_A_DESCRIPTION: Final = word_set("is are was were")
_BEFORE_A_VERB: Final = word_set("and ve s re").union(
    words.ADVERBS, words.AUXILIARIES - _BEFORE_A_DESCRIPTION, words.SPEAKER, {""}
)
_SPEAKER_PHRASES: Final = _phrases("i, ve, i have, i then, i also")
_AFTER_NOW: Final = _phrases("has, shows, reads, points, includes, reflects")
# These are cues only after certain words.
_COMPLETES: Final = {
    "able": _phrases("was, were, been"),
    "connecting": _phrases("m, am, now"),
    "delivered": _SPEAKER_PHRASES + _phrases("and"),
    "live": _phrases("now, is, are"),
    "down": _phrases("have you, got you"),
    "out": _phrases("went, gone"),
    "requested": _SPEAKER_PHRASES + _phrases("been, successfully"),
    "now": _phrases("is, are, re"),
    "way": _phrases("on its, on their"),
    "through": _phrases("went, gone"),
    **dict.fromkeys(("asked", "called", "got", "let", "told", "used"), _SPEAKER_PHRASES),
}


def places_of(cues: Iterable[str], text: str, flat: str, *, plain_success: bool) -> list[int]:
    """The sorted offsets of the cues in `flat`, which is `spaced(text)`. `plain_success` keeps only possible claims."""
    padded = f" {flat} "
    places = []
    for cue in cues:
        needle, left = f" {cue} ", _MAX_PLACES_PER_CUE
        at = padded.find(needle)
        while at >= 0 and left:
            if (not plain_success and cue != "let") or _may_claim(cue, text, padded, at):
                places.append(at)
            at, left = padded.find(needle, at + 1), left - 1
    places.sort()
    return places


def _may_claim(cue: str, text: str, padded: str, at: int) -> bool:
    """Whether the words around a cue allow a claim. `at` is its offset in `text`, one less than in `padded`."""
    end = at + 1 + len(cue)
    if cue == "now" and padded.startswith(_AFTER_NOW, end):
        return True
    if cue in _COMPLETES:
        return padded.endswith(_COMPLETES[cue], 0, at + 1)
    if cue == "checked":
        return padded.startswith((" in ", " you in "), end)
    before = padded[padded.rfind(" ", 0, at) + 1 : at]
    if before in _BEFORE_NO_CLAIM:
        return False
    if before in _BEFORE_A_VERB or cue not in PAST or padded.startswith(" successfully", end):
        return True
    if before in _BEFORE_A_DESCRIPTION:
        # A state is a claim only as the opening, which a greeting may precede.
        return at < _OPENING
    return before.endswith("ly") or _may_end_a_note(text, padded, at, end)


def _may_end_a_note(text: str, padded: str, at: int, end: int) -> bool:
    """Whether the verb may end a terse report: "Email sent", not "there are no tasks assigned" or "Kim sent it"."""
    line = text[max(at - _NOTE_LENGTH, 0) : at].rpartition("\n")[2]
    # Punctuation has left two spaces.
    subject = padded[at + 1 - len(line) : at + 1].rpartition("  ")[2].rpartition(" and ")[2].split()
    if not subject:
        return True
    after = padded[end + 1 : padded.find(" ", end + 1)] if text[end - 1 : end] == " " else ""
    return (not after or after in words.NO_OBJECT) and subject[0] not in NOT_FIRST and NOT_IN_A_NOTE.isdisjoint(subject)
