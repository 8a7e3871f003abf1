"""Building HTML. Any plain string is escaped, so users' text cannot become markup by an oversight."""

from collections.abc import Iterable
from html import escape
from urllib.parse import urlencode

from otel_effects._common.terminal import printable

_VOID = frozenset({"meta", "input"})
_MAX_LENGTH = 4_000


class Markup(str):
    """A string of HTML, which is inserted without escaping."""


Child = str | None | Iterable["Child"]


def tag(name: str, /, *children: Child, **attributes: str | float | bool | None) -> Markup:
    """Build an HTML element. `name` may add classes (`div.card.wide`); `_` in an attribute's name becomes `-`."""
    element, *classes = name.split(".")
    named = {"class": " ".join(classes) or None, **{key.replace("_", "-"): value for key, value in attributes.items()}}
    opening = element + "".join(_attribute(key, value) for key, value in named.items())
    return Markup(f"<{opening}>" if element in _VOID else f"<{opening}>{joined(children)}</{element}>")


def joined(children: Child) -> Markup:
    if children is None or isinstance(children, Markup):
        return Markup(children or "")
    return Markup(_text(children) if isinstance(children, str) else "".join(map(joined, children)))


def section(anchor: str, title: str, *content: Child) -> Markup:
    return tag("section", tag("h2", title), content, id=anchor)


def filtered(**filters: str) -> str:
    """The address of the page's lists with these filters set. filters.js reads it."""
    return "#lists?" + urlencode({name: _visible(value) for name, value in filters.items()})


def _attribute(key: str, value: str | float | bool | None) -> str:
    if value is None or isinstance(value, bool):
        return f" {key}" if value else ""
    return f' {key}="{_text(value) if isinstance(value, str) else round(value, 1)}"'


def _text(text: str) -> str:
    return escape(_visible(text))


def _visible(text: str) -> str:
    return text if text.isprintable() else printable(text, _MAX_LENGTH)
