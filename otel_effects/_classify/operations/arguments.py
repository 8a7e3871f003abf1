"""Infers each argument's role from its name, above all which arguments identify the target of a write."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Final, Literal, NamedTuple

from otel_effects._classify.lexicon.words import name_words, word_set

_MAX_VALUE_LENGTH: Final = 2000

# A record can be read back by one of these.
_KEYS: Final = word_set("id key number uuid slug path input")
_REFERENCES: Final = _KEYS | word_set("ids guid ref arn sku uri url file filename filepath")
_ADDRESSEES: Final = word_set("to recipient recipients channel payee destination iban")
# As a whole name: `ticket="T-1"`.
_RECORDS: Final = word_set(
    """user employee customer account member patient service host repo branch table ticket issue order invoice
    deployment pod instance bucket device symbol flag"""
)
# These name the target only in a call with no id. In `update_user(id, email)` they are fields.
_LABELS: Final = word_set("name title subject username email")
# Kept narrow, because two texts for one such target pass as one request more easily, and `@act` holds the second back.
_IDENTIFIERS: Final = _ADDRESSEES | word_set("id number email phone")
# These say how a write is made, so a retry may change them.
_MEANS: Final = word_set(
    "payment card idempotency request token force retry timeout reason version etag confirm revision sha"
)
_FIELD_NAMERS: Final = word_set("field attribute property column setting")
_IDEMPOTENCY_KEY: Final = re.compile(r"idempoten|dedup|client_?(?:request_?)?token|^request_?id$", re.IGNORECASE)
_DIGEST: Final = re.compile("h1[0-9a-f]{10}")

Role = Literal["id", "label", "means", "field_name", "field"]


class ArgumentKind(NamedTuple):
    role: Role
    # Two calls with the same value in it are about the same thing or go to the same person.
    identifies: bool
    # Its value can be given to a probe's read, to fetch the record.
    is_key: bool
    is_idempotency_key: bool


class Intent(NamedTuple):
    """What a call set out to do: to which target, in which fields, with which values."""

    target: tuple[tuple[str, str], ...]
    fields: frozenset[str]
    values: Mapping[str, str]


def kind_of(name: object) -> ArgumentKind:
    return _kind_of(str(name)[:200])


@lru_cache(maxsize=1024)
def _kind_of(name: str) -> ArgumentKind:
    words = [word for word in name_words(name) if word.isalpha()] or [""]
    first, last = words[0], words[-1]
    is_id = last in _REFERENCES or first in _ADDRESSEES or (len(words) == 1 and first in _RECORDS)
    role: Role = "id" if is_id else "label" if last in _LABELS else "field"
    if not _MEANS.isdisjoint(words) and first not in ("pull", "merge", "leave"):  # `pull_request_id` is a target
        role = "means"
    elif first in _FIELD_NAMERS and last != "value":
        role = "field_name"
    elif first in ("new", "assigned", "assignee", "owner") or last == "by":
        role = "field"
    return ArgumentKind(
        role,
        identifies=last in _IDENTIFIERS,
        is_key=last in _KEYS or last == "name",
        is_idempotency_key=_IDEMPOTENCY_KEY.search(name) is not None,
    )


def intent_of(arguments: Mapping[str, Any]) -> Intent:
    values = values_of(arguments)
    by_role: dict[Role, list[tuple[str, str]]] = {"id": [], "label": [], "means": [], "field_name": [], "field": []}
    for name, text in values.items():
        by_role[kind_of(name).role].append((name, text))
    # In `set_field(id, field="priority", value="P1")` the field is named by a value.
    fields = {f"={text}" for _, text in by_role["field_name"]}
    if not fields:
        for name, _ in by_role["field"] + (by_role["label"] if by_role["id"] else []):
            nested = arguments.get(name)
            fields.update(map(str, nested) if isinstance(nested, dict) else (name,))
    return Intent(tuple(sorted(by_role["id"] or by_role["label"])), frozenset(fields), values)


def idempotency_key_of(arguments: Mapping[str, Any] | None) -> str | None:
    keys = (value for name, value in (arguments or {}).items() if kind_of(name).is_idempotency_key and value)
    return next(map(str, keys), None)


def values_of(arguments: Mapping[str, Any] | None) -> dict[str, str]:
    """The arguments that are not None, as text."""
    return {str(name): text_of(value) for name, value in (arguments or {}).items() if value is not None}


def is_digest(text: str) -> bool:
    """Whether the text is what `@effect` puts on a span in place of an argument's value."""
    return _DIGEST.fullmatch(text) is not None


def text_of(value: object) -> str:
    """An argument as text of bounded length. A long value is cut, with a hash added to keep it distinct."""
    try:
        text = value if isinstance(value, str) else str(value)
    except (RecursionError, ValueError):
        return f"<{id(value)}>"
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]} {hash(text)}"
