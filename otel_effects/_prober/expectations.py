"""What a probe of the configuration file expects of the record that it read.

The default is a guess from names, so it allows for a store that changes a value's form, and leaves out any field that
cannot be compared. What the file spells out is compared exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from otel_effects._classify.lexicon.words import name_words, singular, words_after_namespace
from otel_effects._classify.operations.arguments import kind_of
from otel_effects._classify.results.fields import layout_of, normalised
from otel_effects._config.probe_specs import CONDITIONS
from otel_effects._instrument.probing.compare import Path, differing_paths, field_of, same
from otel_effects._instrument.probing.spec import BlindError
from otel_effects._prober.call_values import CallValues
from otel_effects._prober.stored_values import NOT_GIVEN, is_alike, stands_for

# A store hashes or masks these.
_SECRETS = ("password", "secret", "token")


class Condition:
    """An expected value that is equal to whatever passes its test, so that `compare` takes it as it does any other."""

    def __init__(self, word: str, wanted: object, test: Callable[[Any], bool]) -> None:
        self.word, self.wanted, self._test = word, wanted, test

    def __eq__(self, seen: object) -> bool:
        return self._test(seen)


class DefaultFields(NamedTuple):
    """Each argument that was given and that the record has, under the record's name for it."""

    expected: dict[str, Condition]
    # Left out of `expected`, because they may hold the given value in another form.
    incomparable: list[str]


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


def default_fields(values: CallValues, record: Any, left_out: Collection[str]) -> DefaultFields:
    """What a probe with no `expect` compares."""
    fields = DefaultFields({}, [])
    for key, given in _telling(values, record, left_out):
        if values.profile.takes_away:
            if isinstance(field_of(record, key), list):
                fields.expected[key] = _membership("lacks", given)
        elif (is_held := _holds(values, given, field_of(record, key))) is None:
            fields.incomparable.append(key)
        else:
            fields.expected[key] = _already_compared(given, is_held)
    return fields


def _already_compared(given: object, is_held: bool) -> Condition:
    return Condition("", given, lambda _: is_held)


def nested_differences(expected: Mapping[str, Condition], record: Any, fields: Iterable[str]) -> Iterator[Path]:
    """Where in each of these fields the default found a difference."""

    def differs(given: Any, seen: Any) -> bool:
        return seen is not None and given not in NOT_GIVEN and is_alike(given, seen) is False

    for name in fields:
        yield from differing_paths((name,), expected[name].wanted, field_of(record, name), differs)


def field_names(names: Iterable[str], is_list: Callable[[str], bool]) -> dict[str, str]:
    """Map the normalised name of an argument to the field that it is about. `new_title` is about `title`.

    `tag` is about the list `tags`.
    """
    fields = {normalised(name): name for name in names}
    lists = {singular(key): name for key, name in fields.items() if is_list(name)}
    return {f"new{key}": name for key, name in fields.items()} | lists | fields


def _telling(values: CallValues, record: Any, left_out: Collection[str]) -> list[tuple[str, Any]]:
    """The fields that arguments are about, each with its argument's value. None if they say nothing of the change."""
    if not isinstance(record, Mapping):
        return []
    names = _fields_of(record)
    nouns = words_after_namespace(values.tool)[1:]
    # `update_address(street)` is about `address.street`.
    part = names.get(normalised("".join(nouns))) if values.profile.only_updates else None
    if part and isinstance(record[part], Mapping):
        names |= {key: f"{part}.{name}" for key, name in _fields_of(record[part]).items()}
    shared = dict(_arguments(values.arguments, names, left_out))

    def is_reference(name: str) -> bool:
        return kind_of(name).role == "id" and set(nouns).isdisjoint(name_words(name))

    # An update's `customer_id` matches whether or not its `note`, which the record does not show, was written.
    given = {name: value for name, value in values.arguments.items() if value not in NOT_GIVEN and name not in left_out}
    # A flag more often says how to write, as `notify` does.
    changes = (kind_of(name).role == "field" and not isinstance(value, bool) for name, value in given.items())
    if values.profile.only_updates and all(map(is_reference, shared)) and any(changes):
        return []
    return [(names[normalised(name)], value) for name, value in shared.items()]


def _fields_of(record: Mapping[Any, Any]) -> dict[str, str]:
    return field_names(filter(_is_text, record), lambda name: isinstance(record[name], list))


def _is_text(key: object) -> bool:
    return isinstance(key, str)


def _holds(values: CallValues, given: Any, seen: Any) -> bool | None:
    is_held = is_alike(given, seen)
    # A tool that sets a list may replace it or merge into it, so more items than were given prove nothing.
    has_more = isinstance(given, list) and isinstance(seen, list) and len(seen) > len(given) and not values.adds
    return None if is_held and has_more else is_held


def is_compared(argument: str) -> bool:
    """False for an id, which always matches or is another record's, a revision, which moves on, and a secret."""
    is_revision = layout_of([argument]).revision_key is not None
    is_id = normalised(argument) == "id" or kind_of(argument).is_idempotency_key
    return not (is_id or is_revision or is_secret(argument))


def is_secret(argument: str) -> bool:
    return normalised(argument).endswith(_SECRETS)


def _arguments(
    arguments: Mapping[str, Any], names: Collection[str], left_out: Collection[str], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    for name, given in arguments.items():
        if given in NOT_GIVEN or name in left_out or prefix + name in left_out or not is_compared(name):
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
        return isinstance(seen, list) and any(same(item, each) or stands_for(item, each) for each in seen)

    return Condition(word, wanted, lambda seen: all(is_in(item, seen) is (word == "contains") for item in items))
