"""The little that pairing needs of a JSON Schema. It is read lazily, since schemas may refer to themselves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from otel_effects._classify.lazy import lazy_property

_MAX_PARTS = 64
_MAX_REFERENCES = 16


def resolved(node: object, document: object) -> Mapping[str, Any]:
    """Follow `$ref` within the document. One that leads elsewhere, or nowhere, gives an empty mapping."""
    for _ in range(_MAX_REFERENCES):
        if not isinstance(node, Mapping) or not isinstance(reference := node.get("$ref"), str):
            return node if isinstance(node, Mapping) else {}
        node = document if reference.startswith("#/") else None
        for step in reference[2:].split("/"):
            node = _child(node, unquote(step).replace("~1", "/").replace("~0", "~"))
    return {}


def _child(node: object, step: str) -> object:
    if isinstance(node, list):
        return node[int(step)] if step.isdecimal() and len(step) < 9 and int(step) < len(node) else None
    return {str(key): value for key, value in node.items()}.get(step) if isinstance(node, Mapping) else None


def listed(node: object) -> list[Any]:
    return node if isinstance(node, list) else []


class Shape:
    """A schema, merged with those in its `allOf`, `anyOf` and `oneOf`."""

    def __init__(self, schema: object = None, document: object = None) -> None:
        self._schema = schema
        self._document = schema if document is None else document

    @classmethod
    def of_value(cls, value: object) -> Shape:
        return cls(_schema_of(value, 3))

    @lazy_property
    def _parts(self) -> list[Mapping[str, Any]]:
        parts = [resolved(self._schema, self._document)]
        for _, part in zip(range(_MAX_PARTS), parts, strict=False):
            nested = (each for key in ("allOf", "anyOf", "oneOf") for each in listed(part.get(key))[:_MAX_PARTS])
            parts += (resolved(each, self._document) for each in nested)
        return parts[:_MAX_PARTS]

    def _values(self, key: str) -> Iterator[Any]:
        return (part[key] for part in self._parts if key in part)

    def _is(self, kind: str) -> bool:
        return any(kind == given or kind in listed(given) for given in self._values("type"))

    @lazy_property
    def fields(self) -> dict[str, Shape]:
        tables = (table for table in self._values("properties") if isinstance(table, Mapping))
        return {str(name): Shape(each, self._document) for table in tables for name, each in table.items()}

    @property
    def required(self) -> list[str]:
        return [name for name in self.fields if any(name in listed(names) for names in self._values("required"))]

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
        return Shape(next(self._values("items"), {}), self._document)

    @property
    def choices(self) -> list[Any]:
        return [choice for choices in self._values("enum") for choice in listed(choices)]

    def number(self, key: str) -> int | None:
        """A keyword such as `default` or `maximum`, if it is a whole number above zero."""
        return next((int(n) for n in self._values(key) if type(n) in (int, float) and 1 <= n < 1e9), None)


def _schema_of(value: object, depth: int) -> dict[str, Any]:
    if isinstance(value, Mapping) and depth:
        return {"properties": {name: _schema_of(each, depth - 1) for name, each in value.items()}, "required": [*value]}
    if isinstance(value, list) and depth:
        return {"type": "array", "items": _schema_of(value[0] if value else None, depth - 1)}
    return {"type": "boolean"} if isinstance(value, bool) else {}
