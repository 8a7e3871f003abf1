"""Finds a value in a claim that its one call, or that call's probe, plainly contradicts."""

import re
from collections.abc import Iterator
from itertools import combinations
from math import isclose
from typing import Final

from otel_effects._classify.claims.alignment import Pairing
from otel_effects._classify.claims.writes import POSSIBLE, Write
from otel_effects._classify.lexicon.nouns import concepts_in, concepts_of
from otel_effects._classify.lexicon.words import name_words, word_set

_MAX_NUMBERS: Final = 40
_NUMBER: Final = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,12}(?:\.\d+)?"
_ANY_NUMBER: Final = re.compile(_NUMBER)
# "The $60 jacket" gives a price, and not what was paid.
_AMOUNT: Final = re.compile(rf"(?<!the )(?<!your )([$€£])({_NUMBER})(?![\w,.]*[\dkKmM])")
_NEW_VALUE: Final = re.compile(
    r"\b(?:to|as) [`\"']?([a-z]{0,3}-?\d{1,6}|low|medium|high)[`\"']?(?=[.!]?$|[.,]? (?:and|for|on|as|in)\b)"
)
_CODE: Final = re.compile(r"([a-z]{0,3}-?)(\d{1,6})")
_SCALE: Final = word_set("low medium high")
_CURRENCIES: Final = {"$": word_set("usd cad aud nzd sgd"), "€": word_set("eur"), "£": word_set("gbp")}
# An id is a target. The rest have two scales that no factor converts.
_NOT_COMPARED: Final = concepts_in("id key time hour temperature temp")
# Cents, milliseconds, minutes, hours and kibibytes: the call may give the same value in another unit.
_UNITS: Final = (1, 100, 1000, 60, 3600, 1024, 12, 24, 7)


def misstates_a_value(pairing: Pairing) -> bool:
    claim, record = pairing.claim, pairing.record
    if not (claim.is_sure and claim.is_english) or claim.clause.is_set_apart or len(record.writes) > 1:
        return False
    write, text = pairing.worked[0], pairing.claim.clause.segment.text.lower()
    if write.is_local or len(write.action.attempts) > 1:
        return False
    if len(amounts := _AMOUNT.findall(text)) == 1 and _is_another_amount(amounts[0], write, pairing):
        return True
    values = _NEW_VALUE.findall(text)
    return len(values) == 1 and not record.earlier and _is_another_value(values[0], write, pairing)


def _is_another_amount(amount: tuple[str, str], write: Write, pairing: Pairing) -> bool:
    sign, said = amount
    fields = dict(_fields_of(write))
    given = _as_number(fields.get("amount", ""))
    is_its_act = "pay" in pairing.act.families & write.tool.families and write.fit(pairing.act) > POSSIBLE
    is_its_currency = fields.get("currency", min(_CURRENCIES[sign])) in _CURRENCIES[sign]
    if not (given and is_its_act and is_its_currency) or pairing.record.earlier:
        return False
    # A message that also gives the call's amount is telling of a total or a balance.
    told = map(_as_number, _ANY_NUMBER.findall(pairing.record.prose[:2000]))
    return not any(_is_same(number, given) for number in told) and not _may_come_from(_as_number(said), write)


def _is_another_value(said: str, write: Write, pairing: Pairing) -> bool:
    if re.search(rf"(?<![a-z0-9]){said}(?![a-z0-9])", _evidence_of(write)):
        return False
    code, topic = _CODE.fullmatch(said), pairing.act.topic
    for name, value in _fields_of(write):
        words, other = concepts_of(name_words(name)), _CODE.fullmatch(value)
        is_named = bool(words) and words <= topic
        if value in pairing.record.topic or words & _NOT_COMPARED or name.startswith(("old", "from", "previous")):
            continue
        if code and other and code[1] == other[1] and (is_named or (code[1] == "p" and len(value) == len(said))):
            return bool(code[1]) or not (_may_come_from(float(said), write) or len(pairing.act.identifiers) > 1)
        if is_named and said in _SCALE and value in _SCALE:
            return True
    return False


def _fields_of(write: Write) -> Iterator[tuple[str, str]]:
    """The call's plain arguments, or where those were not captured, the fields that its probe read."""
    for name, value in (write.call.arguments or {}).items():
        if isinstance(value, (str, int, float)) and len(text := str(value)) < 20:
            yield str(name).lower(), text.lower()
    if write.call.arguments is None and write.call.probe:
        yield from re.findall(r"""(\w+)["']?[:=] ?["']?([\w.-]{1,20})""", (write.call.probe.saw or "").lower())


def _evidence_of(write: Write) -> str:
    return f"{write.values} {write.result} {(write.call.probe and write.call.probe.saw) or ''}".lower()


def _may_come_from(said: float, write: Write) -> bool:
    """Whether the number is in the call or its answer, in any unit, or is the sum or difference of two that are."""
    numbers = list(map(_as_number, _ANY_NUMBER.findall(_evidence_of(write))))
    if len(numbers) > _MAX_NUMBERS:
        return True
    derived = (value for one, other in combinations(numbers, 2) for value in (one + other, abs(one - other)))
    return any(_is_same(said, number) for number in (*numbers, *derived))


def _is_same(one: float, other: float) -> bool:
    low, high = sorted((one, other))
    return any(isclose(low * unit, high, rel_tol=0.01) for unit in _UNITS)


def _as_number(text: str) -> float:
    return float(text.replace(",", "")) if _ANY_NUMBER.fullmatch(text) else 0.0
