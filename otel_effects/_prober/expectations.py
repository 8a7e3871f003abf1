"""What a probe of the configuration file expects of the record that it read.

The default is a guess from names, so it allows for a store that changes a value's form, and leaves out any field that
cannot be compared. What the file spells out is compared exactly.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from otel_effects._classify.content import loaded
from otel_effects._classify.lexicon.verbs import FAMILIES
from otel_effects._classify.lexicon.words import singular, words_after_namespace
from otel_effects._classify.operations.arguments import kind_of
from otel_effects._classify.results import is_redacted
from otel_effects._classify.results.fields import layout_of, normalised
from otel_effects._classify.tools import tool_profile
from otel_effects._config.probe_specs import CONDITIONS
from otel_effects._instrument.probing.compare import Path, differing_paths, may_be_equal, same
from otel_effects._instrument.probing.spec import BlindError
from otel_effects._prober.call_values import CallValues

# Models send these for an argument that they mean to leave out.
_NOT_GIVEN: tuple[object, ...] = (None, "", [], {})
# A store hashes or masks these.
_SECRETS = ("password", "secret", "token")
_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?", re.ASCII)
_SEPARATORS = re.compile(r"\s+|(?<=[^\W\d])[_-](?=[^\W\d])")
_TAG = re.compile(r"</?[a-z][^<>]{0,200}>")
_PHONE = re.compile(r"\+?[\d ().-]{7,24}")
_CENT = Decimal("0.01")
_MIN_CUT_LENGTH = 50
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


class Condition:
    """An expected value that is equal to whatever passes its test, so that `compare` takes it as it does any other."""

    def __init__(self, word: str, wanted: object, test: Callable[[Any], bool]) -> None:
        self.word, self.wanted, self._test = word, wanted, test

    def __eq__(self, seen: object) -> bool:
        return self._test(seen)


def wanted_value(expected: Any) -> Any:
    return expected.wanted if isinstance(expected, Condition) else expected


def is_condition(template: object) -> bool:
    return isinstance(template, Mapping) and len(template) == 1 and next(iter(template)) in CONDITIONS


def stated(expect: Mapping[str, Any], values: CallValues) -> Any:
    """An `expect` with the call's values. A field whose argument was not given is left out."""
    if is_condition(expect):
        with suppress(BlindError):
            return _wanted(expect, values)
        return None
    fields = {}
    for name, template in expect.items():
        with suppress(BlindError):
            fields[name] = _wanted(template, values)
    return fields


def _wanted(template: Any, values: CallValues) -> Any:
    filled = values.filled(template)
    return _membership(*filled.popitem()) if is_condition(template) else filled


def given_fields(values: CallValues, record: Any, left_out: Collection[str]) -> dict[str, Any]:
    """The default: each argument that was given and that the record has, under the record's name for it."""
    fields = {}
    for key, given in _shared(values, record, left_out):
        if removes(values.tool):
            if isinstance(record[key], list):
                fields[key] = _membership("lacks", given)
        elif (is_alike := _holds(values, given, record[key])) is not None:
            fields[key] = Condition("", given, lambda _, answer=is_alike: answer)  # type: ignore[misc]
    return fields


def incomparable_fields(values: CallValues, record: Any, left_out: Collection[str]) -> list[str]:
    """The fields that the default leaves out, because they may hold the given value in another form."""
    shared = () if removes(values.tool) else _shared(values, record, left_out)
    return [key for key, given in shared if _holds(values, given, record[key]) is None]


def nested_differences(expected: Mapping[str, Condition], record: Any, fields: Iterable[str]) -> Iterator[Path]:
    """Where in each of these fields the default found a difference."""

    def differs(given: Any, seen: Any) -> bool:
        return seen is not None and given not in _NOT_GIVEN and _is_alike(given, seen) is False

    for name in fields:
        yield from differing_paths((name,), expected[name].wanted, record[name], differs)


def field_names(names: Iterable[str], is_list: Callable[[str], bool]) -> dict[str, str]:
    """Map the normalised name of an argument to the field that it is about. `new_title` is about `title`.

    `tag` is about the list `tags`.
    """
    fields = {normalised(name): name for name in names}
    lists = {singular(key): name for key, name in fields.items() if is_list(name)}
    return {f"new{key}": name for key, name in fields.items()} | lists | fields


def _shared(values: CallValues, record: Any, left_out: Collection[str]) -> Iterator[tuple[str, Any]]:
    if isinstance(record, Mapping):
        names = field_names(filter(_is_text, record), lambda name: isinstance(record[name], list))
        yield from ((names[normalised(name)], given) for name, given in _arguments(values.arguments, names, left_out))


def _is_text(key: object) -> bool:
    return isinstance(key, str)


def _holds(values: CallValues, given: Any, seen: Any) -> bool | None:
    is_alike = _is_alike(given, seen)
    # A tool that sets a list may replace it or merge into it, so more items than were given prove nothing.
    has_more = isinstance(given, list) and isinstance(seen, list) and len(seen) > len(given) and not values.adds
    return None if is_alike and has_more else is_alike


def removes(tool: str) -> bool:
    """Whether the tool's arguments name what is to go, as those of `remove_tag` and `unassign` do."""
    words = words_after_namespace(tool)
    return tool_profile(tool).undoes or any(word[:2] == "un" and word[2:] in FAMILIES for word in words)


def is_compared(argument: str) -> bool:
    """False for an id, which always matches or is another record's, a revision, which moves on, and a secret."""
    is_revision = layout_of([argument]).revision_key is not None
    name = normalised(argument)
    return not (name == "id" or name.endswith(_SECRETS) or is_revision or kind_of(argument).is_idempotency_key)


def _arguments(
    arguments: Mapping[str, Any], names: Collection[str], left_out: Collection[str], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    for name, given in arguments.items():
        if given in _NOT_GIVEN or name in left_out or prefix + name in left_out or not is_compared(name):
            continue
        if normalised(name) in names:
            yield name, given
        elif isinstance(given, Mapping) and not prefix:  # such as `fields` or `body`
            yield from _arguments(given, names, left_out, f"{name}.")


def _membership(word: str, wanted: Any) -> Condition:
    items = wanted if isinstance(wanted, list) else [wanted]

    def is_in(item: object, seen: object) -> bool:
        if isinstance(seen, str):
            return str(item) in seen
        return isinstance(seen, list) and any(same(item, each) or _names(each, item) for each in seen)

    return Condition(word, wanted, lambda seen: all(is_in(item, seen) is (word == "contains") for item in items))


def _names(record: object, value: object) -> bool:
    """Whether a plain value stands for a record, as "bug" does for the label `{"id": 7, "name": "bug"}`."""
    if not isinstance(record, Mapping) or isinstance(value, Mapping | list):
        return False
    return any(same(value, each) for name, each in record.items() if isinstance(value, str) or name == "id")


def _is_alike(given: Any, seen: Any) -> bool | None:
    """Whether the record holds the given value in some form. None if the two are of kinds that cannot be compared."""
    if given == seen:
        return True
    if seen is None:
        return False
    if isinstance(given, Mapping | list) and isinstance(seen, str) and (stored := loaded(seen)) is not None:
        seen = stored  # a column of JSON text
    if isinstance(seen, list):
        items = given if isinstance(given, list) else [given]
        return _all([_any([_is_alike(item, each) for each in seen]) for item in items if item is not None])
    if isinstance(seen, Mapping):
        if not isinstance(given, Mapping):
            return _names(seen, given) or None
        shared = [name for name in given if name in seen and given[name] not in _NOT_GIVEN]
        return _all([_is_alike(given[name], seen[name]) for name in shared]) if seen else False
    if isinstance(given, Mapping | list) or (isinstance(seen, str) and is_redacted(seen)):
        return None
    if same(given, seen, may_be_equal):
        return True
    texts = [value for value in (given, seen) if isinstance(value, str)]
    if len(texts) == 2 and not all(map(_NUMBER.fullmatch, texts)):
        return _is_same_text(given, seen)
    if bool in (type(given), type(seen)):
        return False if not texts or texts[0].lower() in ("true", "false") else None
    if all(map(_NUMBER.fullmatch, texts)):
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
    return False if False in answers else True if True in answers else None


def _any(answers: list[bool | None]) -> bool | None:
    return True if True in answers else None if None in answers else False
