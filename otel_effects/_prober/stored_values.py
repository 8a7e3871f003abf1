"""Whether a record holds a given value, allowing for the ways in which a store changes its form.

An answer of None means that the two cannot be compared, as a word and the code for it cannot.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from otel_effects._classify.content import loaded
from otel_effects._classify.results import is_redacted
from otel_effects._instrument.probing.compare import may_be_equal, same

# Models send these for an argument that they mean to leave out.
NOT_GIVEN: tuple[object, ...] = (None, "", [], {})

_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?", re.ASCII)
_SEPARATORS = re.compile(r"\s+|(?<=[^\W\d])[_-](?=[^\W\d])")
_TAG = re.compile(r"</?[a-z][^<>]{0,200}>")
_PHONE = re.compile(r"\+?[\d ().-]{7,24}")
_CENT = Decimal("0.01")
_MIN_CUT_LENGTH = 50
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def is_alike(given: Any, seen: Any) -> bool | None:
    if given == seen:
        return True
    if seen is None:
        return False
    is_nested = isinstance(given, Mapping | list)
    if is_nested and isinstance(seen, str) and (stored := loaded(seen)) is not None:
        seen = stored  # a column of JSON text
    if isinstance(seen, list):
        return _is_in_list(given, seen)
    if isinstance(seen, Mapping):
        return _is_in_mapping(given, seen)
    if is_nested or (isinstance(seen, str) and is_redacted(seen)):
        return None
    return same(given, seen, may_be_equal) or _is_same_scalar(given, seen)


def stands_for(value: object, record: object) -> bool:
    """Whether a plain value stands for a record, as "bug" does for the label `{"id": 7, "name": "bug"}`."""
    if not isinstance(record, Mapping) or isinstance(value, Mapping | list):
        return False
    return any(same(value, each) for name, each in record.items() if isinstance(value, str) or name == "id")


def _is_in_list(given: Any, seen: list[Any]) -> bool | None:
    items = given if isinstance(given, list) else [given]
    return _all([_any([is_alike(item, each) for each in seen]) for item in items if item is not None])


def _is_in_mapping(given: Any, seen: Mapping[Any, Any]) -> bool | None:
    if not isinstance(given, Mapping):
        return stands_for(given, seen) or None
    shared = [name for name in given if name in seen and given[name] not in NOT_GIVEN]
    return _all([is_alike(given[name], seen[name]) for name in shared]) if seen else False


def _is_same_scalar(given: Any, seen: Any) -> bool | None:
    """For two plain values that are not equal as they stand."""
    texts = [value for value in (given, seen) if isinstance(value, str)]
    are_numbers = all(map(_NUMBER.fullmatch, texts))
    if len(texts) == 2 and not are_numbers:
        return _is_same_text(given, seen)
    if bool in (type(given), type(seen)):
        return False if not texts or texts[0].lower() in ("true", "false") else None
    if are_numbers:
        return _is_same_number(given, seen)
    # A word may be stored as a code, and a code shown as a word.
    return None if texts[0] else False


def _is_same_number(given: object, seen: object) -> bool:
    """A store may round a price to the cent, or put a country's code before a phone number."""
    with suppress(ArithmeticError):
        one, other = Decimal(str(given)), Decimal(str(seen))
        is_rounded = other == other.quantize(_CENT) and abs(one - other) < min(_CENT, abs(one) * _CENT)
        return one == other or is_rounded or _is_same_phone(str(given), str(seen))
    return False


def _is_same_text(given: str, seen: str) -> bool | None:
    if _words(given) == _words(seen) or _words(given) == _words(_TAG.sub(" ", seen)) or _is_same_phone(given, seen):
        return True
    # A store may drop punctuation or cut a long text, and yet `A+` is not `A-`.
    is_cut = len(seen) >= _MIN_CUT_LENGTH and given.startswith(seen.rstrip(".…"))
    return None if is_cut or _bare(given) == _bare(seen) else False


def _is_same_phone(given: str, seen: str) -> bool:
    digits = _bare(given).lstrip("0")
    return bool(_PHONE.fullmatch(given) and seen.startswith("+")) and len(digits) > 6 and _bare(seen).endswith(digits)


def _words(text: str) -> str:
    return _SEPARATORS.sub(" ", text).strip().casefold()


def _bare(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text).casefold()


def _all(answers: list[bool | None]) -> bool | None:
    """Whether all the parts that can be compared are alike. None if none can be."""
    return False if False in answers else True if True in answers else None


def _any(answers: list[bool | None]) -> bool | None:
    return True if True in answers else None if None in answers else False
