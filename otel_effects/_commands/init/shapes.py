"""The little that pairing needs of a JSON Schema. It is read lazily, since schemas may refer to themselves."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import Any
from urllib.parse import unquote

from otel_effects._classify.lazy import lazy_property

_MAX_PARTS = 128
_MAX_REFERENCES = 16
_ALTERNATIVES = ("anyOf", "oneOf")


def resolved(node: object, document: object) -> Mapping[str, Any]:
    """Follow `$ref` within the document. One that leads elsewhere, or nowhere, gives an empty mapping."""
    for _ in range(_MAX_REFERENCES):
        if not isinstance(node, Mapping) or not isinstance(node.get("$ref"), str):
            return node if isinstance(node, Mapping) else {}
        node = _referred_to(node, document)
    return {}


def steps_of(reference: str) -> list[str]:
    """The keys in a pointer such as `#/paths/~1tickets`."""
    return [step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/")[1:]]


def _referred_to(holder: Mapping[str, Any], document: object) -> object:
    reference = holder.get("$ref")
    if not isinstance(reference, str) or reference.partition("/")[0] != "#":
        return None
    return reduce(_child, steps_of(reference), document)


def _child(node: object, step: str) -> object:
    index = int(step) if step.isdecimal() and len(step) < 9 else None
    if isinstance(node, list):
        return node[index] if index is not None and index < len(node) else None
    # YAML makes a number of a status code that has no quotes.
    return node.get(step, node.get(index)) if isinstance(node, Mapping) else None


def listed(node: object) -> list[Any]:
    return node if isinstance(node, list) else []


class Shape:
    """A schema, merged with those in its `$ref`, `allOf`, `anyOf` and `oneOf`. An answer has no `writeOnly` field."""

    def __init__(self, schema: object = None, document: object = None, *, is_answer: bool = False) -> None:
        self._schema = schema if isinstance(schema, Mapping) else {}
        self._document = schema if document is None else document
        self._is_answer = is_answer

    @classmethod
    def of_value(cls, value: object) -> Shape:
        return cls(_schema_of(value, 3))

    def _inner(self, schema: object) -> Shape:
        return Shape(schema, self._document, is_answer=self._is_answer)

    def _members(self, part: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
        """The schemas under `allOf`, `anyOf` or `oneOf`. A `$ref` is one more in `allOf`, so its siblings count too."""
        referred = [_referred_to(part, self._document)] if key == "allOf" else []
        return [each for each in referred + listed(part.get(key))[:_MAX_PARTS] if isinstance(each, Mapping)]

    @lazy_property
    def _parts(self) -> list[Mapping[str, Any]]:
        parts = [self._schema]
        for part in parts:
            for each in (each for key in ("allOf", *_ALTERNATIVES) for each in self._members(part, key)):
                if len(parts) < _MAX_PARTS and not any(each is known for known in parts):
                    parts.append(each)
        return parts

    def _values(self, key: str) -> Iterator[Any]:
        return (part[key] for part in self._parts if key in part)

    def _is(self, kind: str) -> bool:
        return any(kind == given or kind in listed(given) for given in self._values("type"))

    @lazy_property
    def fields(self) -> dict[str, Shape]:
        schemas: dict[str, list[object]] = {}
        for table in self._values("properties"):
            for name, schema in table.items() if isinstance(table, Mapping) else ():
                schemas.setdefault(str(name), []).append(schema)
        shapes = {name: self._inner({"anyOf": each}) for name, each in schemas.items()}
        return {name: each for name, each in shapes.items() if not (self._is_answer and any(each._values("writeOnly")))}

    @property
    def required(self) -> list[str]:
        """The fields that every request has."""
        names = self._required_by(self._schema, dict.fromkeys(map(id, self._parts)))
        return [name for name, each in self.fields.items() if name in names and not each.is_read_only]

    def _required_by(self, part: Mapping[str, Any], known: dict[int, set[str] | None]) -> set[str]:
        """`known` has an entry for each of `_parts`, which is None until it is visited. That ends a cycle."""
        if (names := known.get(id(part), set())) is None:
            names = known[id(part)] = set(map(str, listed(part.get("required"))))
            for each in self._members(part, "allOf"):
                names |= self._required_by(each, known)
            for key in _ALTERNATIVES:
                ways = [self._required_by(each, known) for each in self._members(part, key) if each != {"type": "null"}]
                names |= set.intersection(*ways) if ways else set()
        return names

    @property
    def is_read_only(self) -> bool:
        return any(self._values("readOnly"))

    @property
    def is_list(self) -> bool:
        return self._is("array") and not self.fields

    @property
    def is_flag(self) -> bool:
        return self._is("boolean")

    @property
    def is_plain(self) -> bool:
        return not (self._is("array") or self._is("object") or self.fields)

    @property
    def item(self) -> Shape:
        return self._inner(next(self._values("items"), {}))

    @property
    def choices(self) -> list[Any]:
        return [*(choice for choices in self._values("enum") for choice in listed(choices)), *self._values("const")]

    @property
    def default_count(self) -> int | None:
        return next(_counts(self._values("default")), None)

    @property
    def greatest_count(self) -> int | None:
        # Before OpenAPI 3.1, `exclusiveMaximum` is a flag on `maximum`.
        is_exclusive = any(flag is True for flag in self._values("exclusiveMaximum"))
        limits = [count - is_exclusive for count in _counts(self._values("maximum"))]
        limits += [count - 1 for count in _counts(self._values("exclusiveMaximum"))]
        return min(limits, default=None) or max(_counts(self.choices), default=None)


def _counts(values: Iterable[Any]) -> Iterator[int]:
    return (int(value) for value in values if type(value) in (int, float) and 1 <= value < 1e9)


def _schema_of(value: object, depth: int) -> dict[str, Any]:
    if isinstance(value, Mapping) and depth:
        return {"properties": {name: _schema_of(each, depth - 1) for name, each in value.items()}, "required": [*value]}
    if isinstance(value, list) and depth:
        return {"type": "array", "items": _schema_of(value[0] if value else None, depth - 1)}
    return {"type": "boolean"} if isinstance(value, bool) else {}
