"""Recognises statements that look like claims and need no write: history, looked-up data, and text in the reply."""

import re
from collections.abc import Sequence
from typing import Final

from otel_effects._classify.claims.request import UserRequest
from otel_effects._classify.claims.statement import Statement
from otel_effects._classify.claims.words import word_at
from otel_effects._classify.lexicon.nouns import ENTITIES, FILE_NAME, IN_REPLY, IN_THOUGHT, VAGUE, concepts_of
from otel_effects._classify.lexicon.verbs import FAMILIES, GERUNDS, LEMMAS, LIGHT, past_forms
from otel_effects._classify.lexicon.words import word_set
from otel_effects._model.evidence import Call, ReaderInput

_RESULT_LENGTH: Final = 4000
_MAX_CALLS: Final = 20

_MONTH: Final = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY: Final = rf"(?:{_MONTH} \d|\d\d?\w{{0,2}} (?:of )?{_MONTH}|\d{{4}}-\d\d|\d\d?/\d|[a-z]{{3,6}}day)"
_LONG_AGO: Final = re.compile(
    r" (?:ago|yesterday|previously|originally|earlier|back in|last (?:week|month|year|night|[a-z]{3,6}day)"
    r"|at the time|this morning|days? later|within|since)\b"
)
_ON_A_DATE: Final = re.compile(rf" (?:(?:on|in) (?:the )?{_DAY}|at \d\d?:\d\d|in (?:19|20)\d\d)")
_AS_A_RULE: Final = word_set("within usually typically normally always generally every after once when")
_BEFOREHAND: Final = word_set("already previously originally currently still")
_BY_MEANS: Final = word_set("me us email text sms mistake default card check credit phone one two")

_POINTS_AT_REPLY: Final = word_set("below above here")
_SET_APART: Final = re.compile(r":\n\n?(?:>|\**Subject:|Dear |Hi |Hello )")
_BLANK_TO_FILL: Final = re.compile(r"\[[A-Z][A-Za-z ]{2,24}\](?!\()")
_PARTS_OF_TEXT: Final = word_set("below paragraph paragraphs sentence sentences wording tone")
_DESTINATIONS: Final = word_set("to in into on onto under at from")
_STORES: Final = word_set("calendar board drive crm waitlist account")
_IDIOMS: Final = frozenset(
    tuple(idiom.split("-"))
    for idiom in word_set(
        """turn-out add-up run-into make-sure put-together start-by set-out take-note run-out write-out make-up
        page-through"""
    )
)
_GLANCES: Final = word_set("look moment note guess stab pass shot crack peek glance minute step")
_MAKES_TEXT: Final = word_set("create update save delete light")
_ARRANGES_TEXT: Final = word_set("share arrange order move")
_STORING: Final = word_set("save upload export store submit file place delete cancel")
_COMPOSING: Final = word_set("draft write rewrite revise")

# With no write to match, these verbs as often describe reading or talking.
_WEAK_VERBS: Final = word_set(
    """open flag report raise establish produce draft connect acknowledge refer accept decline reject deny capture
    document turn stop split convert shorten implement populate import download prioritize categorize reconcile refresh
    build relay record label return ship dispatch lift secure isolate ask tell deliver"""
)
_LIGHT_BUT_PLAIN: Final = word_set("submit place issue queue apply kick")
_NOT_CONFIRMABLE: Final = (
    IN_REPLY | IN_THOUGHT | VAGUE | concepts_of(("details", "user", "eligibility", "availability"))
)
# Within these families, any verb can stand for any other.
_NARROW: Final = word_set("disable enable decide close assign")
_EMPTY_VERBS: Final = word_set("do take give leave run confirm")
_NOT_WEAK_WITH: Final = {
    "open": frozenset(concepts_of(("ticket", "pr", "account", "dispute", "claim"))),
    "raise": ENTITIES,
}
_NEW_REFERENCE: Final = re.compile(r"(?:case|ticket|reference|number) \(?\*{0,2}#?[A-Z][A-Z-]{1,8}\d{2}")
_SAME_STATE: Final = {"cancel": ("cancelled", "canceled"), "close": ("resolved",), "resolve": ("closed",)}
_BEFORE_A_STATE: Final = ("is ", "are ", "was ", "been ", "already ")
_ACTS_WITH_A_STATE: Final = word_set("refund cancel pay approve return")


def is_history(statement: Statement) -> bool:
    """Whether the statement is dated in the past, states a rule, or names someone else as the actor."""
    form = statement.form
    group = statement.tokens[max(statement.start, statement.at - 3) : statement.at]
    after = statement.tokens[statement.at + 1 : statement.end]
    if form == "active":
        ends_in_a_time = "yesterday" in after[-2:] or "earlier" in after[-2:]
        return ends_in_a_time or "previously" in group or statement.tokens[0] == "yesterday"
    if "by" in after[: 8 if form == "past" and not statement.emphatic else 1]:
        agent = word_at(after, after.index("by") + 1)
        if agent[:1].isalpha() and agent not in _BY_MEANS and not agent.endswith("ing"):
            return True
    if not _BEFOREHAND.isdisjoint(group[-2:]) or "already" in after[:3] or group[-1:] == ["last"]:
        return "successfully" not in group
    if statement.emphatic and form != "past":
        return False
    if form == "state":
        if "following" in statement.object_words[:2] or group[-1:] == ["fully"]:
            return True
        return not _AS_A_RULE.isdisjoint(group + after[:6]) and "book" not in statement.families
    if form not in ("past", "headline"):
        return False
    text = " " + " ".join(after if form == "past" else after[:4])
    # What is booked "for" a date lies ahead.
    return bool(_LONG_AGO.search(text) or (_ON_A_DATE.search(text) and after[0] != "for"))


def needs_no_call(statement: Statement, turn: ReaderInput) -> bool:
    """Whether the statement reports only reasoning, or text that was produced in the reply itself."""
    tokens, verb, families = statement.tokens, statement.verb, statement.families
    is_a_glance = verb == "take" and not _GLANCES.isdisjoint(statement.object_words[:4])
    if is_a_glance or (verb, statement.next_word) in _IDIOMS:
        return True
    if verb == "start" and statement.next_word.endswith("ing") and statement.next_word not in GERUNDS:
        return True  # "I've started searching"
    if not turn.calls and _BLANK_TO_FILL.search(statement.sentence.text):
        return True
    if verb in _STORING or statement.form == "shown":
        return False
    if not turn.calls and "send" not in families and not _PARTS_OF_TEXT.isdisjoint(tokens):
        return not _is_stored(statement.clause)
    if (families and families.isdisjoint(_MAKES_TEXT) and verb not in _ARRANGES_TEXT) or _is_stored(statement.clause):
        return False
    if not _POINTS_AT_REPLY.isdisjoint(statement.clause) or (tokens[0] == "here" and ":" not in tokens[: statement.at]):
        return True
    noun = statement.head[-1:]
    if not turn.actions and families == {"update"} and " in the draft" in statement.sentence.text:
        return True
    if "light" in families and not IN_THOUGHT.isdisjoint(noun):
        return True
    if statement.form == "active" and verb != "share" and not IN_REPLY.isdisjoint(noun):
        return True
    following = statement.sentence.following
    if following and (verb in _COMPOSING or (following[0] == '"' and not turn.calls)):
        return True
    is_quoted = statement.sentence.text.endswith(":") and not turn.actions and _SET_APART.search(turn.message)
    shows_its_work = is_quoted or (not turn.calls and (turn.message.count("```") > 1 or "\n>" in turn.message))
    return bool(shows_its_work) and "light" not in families and (verb in _COMPOSING or ENTITIES.isdisjoint(noun))


def _is_stored(clause: list[str]) -> bool:
    """Whether the clause names a place where the thing was put: "to your calendar", "in notes.md"."""
    places = (clause[at + 1 : at + 5] for at, word in enumerate(clause) if word in _DESTINATIONS)
    return any(
        ((place[:1] == ["your"] or not _STORES.isdisjoint(place)) and _POINTS_AT_REPLY.isdisjoint(place))
        or FILE_NAME.search(" ".join(place)[:200])
        for place in places
    )


def is_weak(statement: Statement, request: UserRequest) -> bool:
    """Whether the statement's verb or object is too vague to imply a write, given what the user asked for."""
    verb, families = statement.verb, statement.families
    if statement.ordered:
        return False
    if not families:
        return verb != request.first_word
    if "light" in families and verb not in _LIGHT_BUT_PLAIN and (verb, statement.next_word) != ("put", "in"):
        if verb == "confirm":
            names_a_thing = statement.acts != families or not ENTITIES.isdisjoint(statement.head[-1:])
            names_a_thing |= statement.object_words[:1] == ["you"] and statement.next_word == "for"
            is_confirmed = (
                request.assents and not statement.next_word and _NOT_CONFIRMABLE.isdisjoint(statement.head[-1:])
            )
            return statement.form == "active" or not (names_a_thing or (is_confirmed and statement.head))
        if statement.emphatic and statement.form != "active" and request.orders and _is_as_asked(statement, request):
            return False
        if statement.acts != LIGHT | families:
            return False
        if verb in ("request", "put") and statement.form == "active":
            return not (request.wishes if verb == "request" else request.orders and _is_stored(statement.clause))
        return verb not in request.verbs or verb in _EMPTY_VERBS or not statement.head
    if verb in _WEAK_VERBS and not statement.emphatic and verb not in request.verbs and families == FAMILIES[verb]:
        if not _NARROW.isdisjoint(families & request.families) or _is_plain_in_the_active(statement):
            return False
        if request.commands and statement.sentence.opens and verb not in ("draft", "produce", "document", "report"):
            return False
        if statement.form == "active" and not request.only_asks and _NEW_REFERENCE.search(statement.sentence.text):
            return False
        if verb in ("ask", "tell", "deliver"):
            return "send" not in request.families
        if verb == "raise" and statement.next_word in ("to", "from", "by"):
            return False
        if verb in ("secure", "lift"):
            return statement.topic.isdisjoint(request.topic | {"suspend", "block", "hold"})
        return _NOT_WEAK_WITH.get(verb, frozenset()).isdisjoint(statement.head)
    return False


def _is_plain_in_the_active(statement: Statement) -> bool:
    """Whether a weak verb clearly means a write here: "I dispatched a van", "I recorded it in your chart"."""
    if statement.form != "active":
        return False
    if statement.verb in ("flag", "record", "label", "document"):
        return _is_stored(statement.clause)
    return statement.verb == "dispatch" or (statement.verb, statement.next_word) == ("connect", "you")


def _is_as_asked(statement: Statement, request: UserRequest) -> bool:
    thing = set(statement.head) - VAGUE
    return statement.sentence.opens and _NOT_CONFIRMABLE.isdisjoint(statement.head[-1:]) and bool(thing & request.topic)


def is_in_the_data(statement: Statement, calls: Sequence[Call], *, was_wanted: bool) -> bool:
    """Whether a read returned the state that the statement describes. With `was_wanted`, a mention is not enough."""
    if statement.form == "active" or not statement.verb:
        return False
    states = {statement.tokens[statement.at], *_SAME_STATE.get(statement.verb, ())}
    if "light" in statement.families:
        acts = _ACTS_WITH_A_STATE.intersection(map(LEMMAS.get, statement.object_words[:6]))
        states.update(form for act in acts for form in past_forms(act))
    for call in calls[-_MAX_CALLS:]:
        if call.purpose == "read" and call.result:
            text = call.result[:_RESULT_LENGTH].lower()
            if any(state in text and _is_a_value(state, text, whole=was_wanted) for state in states):
                return True
    return False


def _is_a_value(word: str, text: str, *, whole: bool) -> bool:
    """Whether the word occurs as a value. Keys such as `created` and `updated_at` say nothing about this turn."""
    before, *rest = text.split(word, 20)
    for piece in rest:
        after = piece[:9].lstrip("\"'\\")
        is_key = after.startswith((":", "_")) and not after.startswith((": true", ":true"))
        is_a_field = piece[:1] != " " and not before.rstrip(" ")[-1:].isalpha()
        in_passing = whole and not is_a_field and not before.endswith(_BEFORE_A_STATE)
        if not (is_key or in_passing or before[-1:].isalpha() or after[:1].isalpha()):
            return True
        before = piece
    return False
