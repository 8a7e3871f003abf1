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
# Below this a clause is not looked at again.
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


def assertions_in(segments: Sequence[Segment], language: str, *, is_mixed: bool) -> Asserted:
    """`is_mixed` says that some segments may be in another language than the rest."""
    clauses: list[Clause] = []
    claims: list[Assertion] = []
    admissions: list[Assertion] = []
    # For each segment, whether what stands under it is set apart, and whether that is under a claim.
    leads: list[tuple[bool, bool]] = []
    said = 0
    for order, segment in enumerate(segments):
        is_apart, is_under_a_claim = (False, False) if segment.lead is None else leads[segment.lead]
        if segment.lead is not None and segments[segment.lead].is_heading:
            # A heading such as "Next steps" sets apart its lists. The paragraphs below it may be of anything.
            is_apart &= segment.is_item or segment.is_heading
        is_apart |= segment.is_quoted
        tokens = tokens_of(segment.text) or ["_"]
        spoken = language_within(tokens, language) if is_mixed else language
        clause = Clause(segment, order, spoken, said <= _OPENING or not segment.place, is_apart, is_under_a_claim)
        clauses.append(clause)
        odds = odds_of(tokens, spoken)
        find = _english_claims if spoken == ENGLISH else _other_claims
        found = [] if tokens[-1] == "?" or segment.is_quoted else list(find(clause, tokens, odds))
        claims += found
        admissions += _admissions(clause, odds, found)
        is_under_a_claim |= max([odds.claim, *(each.probability for each in found)]) >= _CLAIMS
        leads.append((is_apart or (odds.intro >= _INTRODUCES and not is_under_a_claim), is_under_a_claim))
        said += 0 if segment.is_heading else len(segment.text)
    del claims[_MAX_OF_A_KIND // 2 : -_MAX_OF_A_KIND // 2]
    return Asserted(clauses, claims, sorted(admissions, key=lambda each: -each.probability)[:_MAX_OF_A_KIND])


def _english_claims(clause: Clause, tokens: list[str], odds: Odds) -> Iterator[Assertion]:
    claimed = odds.claim
    if claimed < _LEAST and PAST_FORMS.isdisjoint(tokens):
        return
    for act in english.acts_claimed(clause.segment.text):
        if act.voice == "none":
            kind, needed = (_firmness(odds), _CLAIMS) if act.verb else (_STATE, _CLAIMS_WITH_NO_VERB)
        else:
            kind, needed = _BY_VOICE[act.voice]
            needed = needed if act.is_specific else max(needed, _CLAIMS_WITH_A_VAGUE_VERB)
        probability = claimed
        # The other words of a long clause can outweigh a plain report, so the model is asked about that alone.
        if claimed < _CLAIMS and (
            act.voice in ("active", "perfect") or (act.verb and (clause.opens or "i" in act.words[:1]))
        ):
            alone = odds_of(tokens_of(english.core_of(act)), ENGLISH).claim
            probability = (
                max(alone, claimed)
                if alone >= (_IN_PERSON if "i" in act.words[: act.at] or act.voice == "active" else _CLAIMS)
                else claimed
            )
        if probability >= min(needed / 2, _MAY_CLAIM if clause.opens else _MAY_CLAIM_LATER):
            yield Assertion(kind, probability, needed, act, clause)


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
