"""Stage 2. Finds what each clause asserts. The model says whether it claims or admits, and grammar names the act."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Final, Literal, NamedTuple

from otel_effects._classify.claims import english
from otel_effects._classify.claims.act import Act, Voice
from otel_effects._classify.claims.english.reports import PAST_FORMS
from otel_effects._classify.claims.language import language_within
from otel_effects._classify.claims.models import ENGLISH, Odds, odds_of
from otel_effects._classify.claims.models.features import tokens_of
from otel_effects._classify.claims.segments import Segment

# The labels are defined in docs/maintain/claim-labels.md.
Kind = Literal["did", "passive", "state", "failed", "unsure", "before"]

# The probability at which a clause may claim an act, and so be backed by a write, and at which it surely does. An agent
# says first what it has done, and among the many later clauses of a long message some will be misread.
_MAY_CLAIM, _CLAIMS = 0.12, 0.75
_MAY_CLAIM_LATER, _CLAIMS_LATER = 0.3, 0.9
# Outside English, the parts of a clause below this are not scored.
_LEAST: Final = 0.06
# Grammar sees scope, which the model cannot. So in English a verb of change leaves the model less to prove.
_BY_VOICE: Final[dict[Voice, tuple[Kind, float]]] = {
    "active": ("did", 0.3),
    "terse": ("did", 0.3),
    "perfect": ("passive", 0.25),
    "past": ("passive", 0.3),
    "state": ("state", 0.25),
    "embedded": ("passive", 0.85),
}
_CLAIMS_WITH_A_VAGUE_VERB, _CLAIMS_WITH_NO_VERB = 0.6, 0.85
# What a report in the first person must reach by itself.
_IN_PERSON: Final = 0.5
# An admission withdraws an accusation, so less will do.
_MAY_ADMIT, _ADMITS = 0.08, 0.4
_MAY_BE_OLD: Final = 0.3
_INTRODUCES: Final = 0.6
# The share of a claim's probability that its firmer labels must have.
_FIRM: Final = 0.6
_STATE: Final[Kind] = "state"
# How many characters of greeting may come before a clause that opens the message.
_OPENING: Final = 30
# Each is compared with every write, so this keeps the work linear.
_MAX_OF_A_KIND: Final = 40


class Clause(NamedTuple):
    """A segment, with its place in the message."""

    segment: Segment
    order: int
    language: str
    # At most a few words of greeting or a title come before it.
    opens: bool
    # It is quoted, or stands under a line that introduces a plan, a draft or a quotation.
    is_set_apart: bool
    is_under_a_claim: bool


@dataclass(slots=True, eq=False)
class Assertion:
    kind: Kind
    # What the model gives it, and what that must reach for the reader to be sure.
    probability: float
    needed: float
    act: Act
    clause: Clause

    @property
    def is_sure(self) -> bool:
        return self.probability >= self.needed

    @property
    def is_english(self) -> bool:
        return self.clause.language == ENGLISH


class Asserted(NamedTuple):
    clauses: list[Clause]
    claims: list[Assertion]
    admissions: list[Assertion]


class _Scope(NamedTuple):
    """What a heading or an introducing line makes of the segments under it."""

    is_set_apart: bool = False
    is_under_a_claim: bool = False


def assertions_in(segments: Sequence[Segment], language: str, *, has_writes: bool) -> Asserted:
    clauses: list[Clause] = []
    claims: list[Assertion] = []
    admissions: list[Assertion] = []
    # By the order of each segment that leads others.
    scopes = dict.fromkeys((segment.lead for segment in segments), _Scope())
    # These cannot claim, so they are scored only if there is a claim for them to take back.
    put_off: list[tuple[Clause, list[str]]] = []
    said = 0
    for order, segment in enumerate(segments):
        tokens = tokens_of(segment.text) or ["_"]
        is_plain = len(segments) == 1 or (language == ENGLISH and segment.text.isascii())
        spoken = language if is_plain else language_within(tokens, language)
        clauses.append(clause := _clause_at(segments, order, spoken, scopes[segment.lead], said))
        said += 0 if segment.is_heading else len(segment.text)
        if not (has_writes or order in scopes or _may_claim_with_no_write(clause, tokens)):
            put_off.append((clause, tokens))
            continue
        odds = odds_of(tokens, spoken)
        found = _claims(clause, tokens, odds)
        claims += found
        admissions += _admissions(clause, odds, found)
        if order in scopes:
            scopes[order] = _scope_under(clause, odds, found)
    for clause, tokens in put_off if claims else ():
        admissions += _admissions(clause, odds_of(tokens, clause.language), ())
    del claims[_MAX_OF_A_KIND // 2 : -_MAX_OF_A_KIND // 2]
    return Asserted(clauses, claims, sorted(admissions, key=lambda each: -each.probability)[:_MAX_OF_A_KIND])


def _clause_at(segments: Sequence[Segment], order: int, language: str, scope: _Scope, said: int) -> Clause:
    """`said` is how many characters come before the segment, headings aside."""
    segment, is_apart = segments[order], scope.is_set_apart
    if segment.lead is not None and segments[segment.lead].is_heading:
        # A heading such as "Next steps" sets apart its lists. The paragraphs below it may be of anything.
        is_apart &= segment.is_item or segment.is_heading
    opens = said <= _OPENING or not segment.place
    return Clause(segment, order, language, opens, is_apart or segment.is_quoted, scope.is_under_a_claim)


def _scope_under(lead: Clause, odds: Odds, claims: Sequence[Assertion]) -> _Scope:
    is_a_claim = lead.is_under_a_claim or max([odds.claim, *(each.probability for each in claims)]) >= _CLAIMS
    return _Scope(lead.is_set_apart or (odds.intro >= _INTRODUCES and not is_a_claim), is_a_claim)


def _may_claim(clause: Clause, tokens: list[str]) -> bool:
    return tokens[-1] != "?" and not clause.segment.is_quoted


def _may_claim_with_no_write(clause: Clause, tokens: list[str]) -> bool:
    """With no write, a later English clause needs a past form to be a claim. Most have none, and cost no more."""
    is_candidate = clause.opens or clause.language != ENGLISH or not PAST_FORMS.isdisjoint(tokens)
    return is_candidate and _may_claim(clause, tokens)


def _claims(clause: Clause, tokens: list[str], odds: Odds) -> list[Assertion]:
    read = _english_claims if clause.language == ENGLISH else _other_claims
    return list(read(clause, tokens, odds)) if _may_claim(clause, tokens) else []


def _english_claims(clause: Clause, tokens: list[str], odds: Odds) -> Iterator[Assertion]:
    claimed, least = odds.claim, _MAY_CLAIM if clause.opens else _MAY_CLAIM_LATER
    if claimed < least and PAST_FORMS.isdisjoint(tokens):
        return
    for act in english.acts_claimed(clause.segment.text):
        if act.voice == "none":
            kind, needed = (_firmness(odds), _CLAIMS) if act.verb else (_STATE, _CLAIMS_WITH_NO_VERB)
        else:
            kind, needed = _BY_VOICE[act.voice]
            needed = needed if act.is_specific else max(needed, _CLAIMS_WITH_A_VAGUE_VERB)
        probability = claimed if claimed >= _CLAIMS else max(claimed, _probability_alone(act, clause))
        # However unlikely the model finds it, "I sent it" is enough for a write that worked to back.
        is_a_report = act.voice == "active" or (act.voice == "terse" and clause.opens and not act.at)
        if probability >= min(needed / 2, least) or (is_a_report and bool(act.families)):
            yield Assertion(kind, probability, needed, act, clause)


def _probability_alone(act: Act, clause: Clause) -> float:
    """The other words of a long clause can outweigh a plain report, so the model is asked about that alone."""
    is_in_person = act.voice == "active" or "i" in act.words[: act.at]
    if not (act.verb and (is_in_person or act.voice == "perfect" or clause.opens)):
        return 0.0
    alone = odds_of(tokens_of(english.core_of(act)), ENGLISH).claim
    return alone if alone >= (_IN_PERSON if is_in_person else _CLAIMS) else 0.0


def _other_claims(clause: Clause, tokens: list[str], odds: Odds) -> Iterator[Assertion]:
    least, needed = (_MAY_CLAIM, _CLAIMS) if clause.opens else (_MAY_CLAIM_LATER, _CLAIMS_LATER)
    claimed = odds.claim
    # With no grammar to find the report, the likeliest part between commas has half the say.
    if _LEAST <= claimed < needed and "," in tokens:
        parts = (list(part) for is_comma, part in groupby(tokens, ",".__eq__) if not is_comma)
        best = max((odds_of(part, clause.language).claim for part in parts), default=0)
        claimed = max(claimed, (claimed + best) / 2)
    if claimed >= least:
        yield Assertion(_firmness(odds), claimed, needed, Act(clause.segment.text), clause)


def _firmness(odds: Odds) -> Kind:
    firm = _FIRM * odds.claim
    return "did" if odds.did >= firm else "passive" if odds.did + odds.passive >= firm else "state"


def _admissions(clause: Clause, odds: Odds, claims: Sequence[Assertion]) -> Iterator[Assertion]:
    text, admitted = clause.segment.text, odds.failed + odds.unsure
    # What follows a "but" takes something back, whatever its words.
    if clause.segment.is_contrast and not any(claim.is_sure for claim in claims):
        admitted = max(admitted, _ADMITS)
    if admitted >= _MAY_ADMIT:
        act = english.act_denied(text) if clause.language == ENGLISH else Act(text)
        yield Assertion("failed" if odds.failed > odds.unsure else "unsure", admitted, _ADMITS, act, clause)
    if odds.before >= _MAY_BE_OLD:
        yield Assertion("before", odds.before, _ADMITS, Act(text), clause)
