"""An HTTP endpoint, as an OpenAPI document describes it or as traces show it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from otel_effects._classify.lexicon.words import split_words
from otel_effects._commands.init.shapes import Shape

PARAMETER = re.compile(r"\{([^{}/]+)\}")


class Endpoint(NamedTuple):
    tool: str
    method: str
    path: str
    # What goes before the path: a variable, and any fixed prefix.
    base: str
    query: Mapping[str, Shape]
    required_query: tuple[str, ...]
    body: Shape
    # None if it is known to answer with no JSON.
    answer: Shape | None
    # What a request needs to be let in: headers, and pairs for the query.
    headers: Mapping[str, str]
    query_keys: tuple[str, ...] = ()
    # For a GET's path and one of its parameters, the field of this endpoint's answer that the document links to it.
    links: Mapping[tuple[str, str], str] = {}
    # Why a probe that involves this endpoint cannot be drafted whole.
    obstacle: str = ""

    @property
    def route(self) -> str:
        return route_of(self.path)

    @property
    def parameters(self) -> list[str]:
        return PARAMETER.findall(self.path)

    @property
    def origin(self) -> str:
        return f"{self.method} {self.path}"


def route_of(path: str) -> str:
    """The path without its parameters' names, which differ between two endpoints of one record."""
    return PARAMETER.sub("{}", path).rstrip("/")


def variable_name(*texts: str) -> str:
    words = [word for text in texts for word in split_words(text) if word.isascii()]
    return "_".join(words).upper().lstrip("0123456789_")


def add_variable(meanings: dict[str, str], name: str, meaning: str) -> str:
    """Return a `${variable}` with this meaning. If the name has another already, it gets a number."""
    free, number = name, 1
    while meanings.setdefault(free, meaning) != meaning:
        number += 1
        free = f"{name}_{number}"
    return f"${{{free}}}"
