"""Follows an expression of masked source to its value, through variables and one level of the source's own functions.

A value is a string, a list, a dict or None, which means not known. `UNKNOWN` stands for a part of a string that is not.
"""

import re
from collections.abc import Mapping
from typing import Final

from otel_effects._classify.inputs.code.source import Source
from otel_effects._classify.inputs.limits import MAX_STEPS
from otel_effects._classify.lazy import lazy_property
from otel_effects._classify.patterns import any_of, lazy

# A shell, SQL and GraphQL all read this as a variable.
UNKNOWN: Final = "$_"
_MAX_DEPTH: Final = 8
_MAX_ITEMS: Final = 16
_MAX_STRING: Final = 16_000
_MAX_EXPRESSION: Final = 4_000
# How many expressions, brackets and commas may be looked at in one source, however they refer to each other.
_FUEL: Final = 2_000

# A function's parameters, each with the expression that one call gives it and the offset of that call.
Scope = Mapping[str, tuple[str, int]]

_PUNCTUATION = lazy(r"[()\[\]{},\n;]")
_LITERAL = lazy(r"([fFrRbu]{0,2})'(\d+)\"")
_CONSTANT = lazy(r"-?\d[\d.]{0,30}|[Tt]rue|[Ff]alse")
_KEYWORD = lazy(r"(\w+) ?=(?![=>])\s*")
_NAME = lazy(r"[\w$]+")
# Calls that leave a value as it is, for our purposes.
_WRAPPER = lazy(
    r"(?:new )?(?:\w+\.){0,2}" + any_of("dumps stringify text gql Path str dedent urlencode URL split") + r"\("
)
_SUFFIX = lazy(r"\.(?:encode|strip|trim|format)\([^()]*\)$")
_JOINT = lazy(r"\s*\+\s*|(?<=\")\s+(?=[fFrR]{0,2}')| / ")
_PLACEHOLDER = lazy(r"\{\{|\}\}|\{([^{}]*)\}")
_TEMPLATE_PLACEHOLDER = lazy(r"\$\{([^{}]*)\}")
# Reversed: `name =` at the start of a statement, and so not a keyword argument on a line of its own.
_REVERSED_ASSIGNMENT = lazy(r"=(?<![=>]=)(\+?) ?([\w$]+)(?: (?:tsnoc|tel|rav))?(?:[ \t]*\n(?![,(])| ?[;:{])")
_DEFINITION = lazy(
    r"\n(?:export )?(?:async )?(?:(?:def|function) ([\w$]+) ?|const ([\w$]+) = (?:async )?(?=\([^()]*\) =>))\("
)
_UNINDENTED = lazy(r"\n[^\s)]")


class Values:
    def __init__(self, source: Source) -> None:
        self._source, self._code, self._fuel = source, source.code, _FUEL
        # The numbers of the strings that were asked for.
        self.used: set[int] = set()

    def spend(self) -> bool:
        self._fuel -= 1
        return self._fuel > 0

    def arguments(self, at: int) -> dict[int | str, str]:
        """The expressions given to the call whose bracket is at this offset, by position or by keyword."""
        given: dict[int | str, str] = {}
        for position, item in enumerate(self._items(self._code, at + 1)):
            keyword = _KEYWORD().match(item)
            given[keyword[1] if keyword else position] = item[keyword.end() :] if keyword else item
        return given

    def scopes(self, at: int) -> list[Scope]:
        """One scope for each call of the top-level function that holds this offset, or an empty one if none does."""
        name, opens = next(((name, start) for name, start, end in self._functions if start < at < end), ("", 0))
        if not name:
            return [{}]
        declared = [(key, text) if isinstance(key, str) else (text, "") for key, text in self.arguments(opens).items()]
        scopes: list[Scope] = []
        call = -1
        while len(scopes) <= MAX_STEPS and (call := self._code.find(f"{name}(", call + 1)) >= 0:
            bracket = call + len(name)
            if bracket != opens and not _NAME().match(self._code, call - 1):
                given, scope = self.arguments(bracket), {}
                for position, (parameter, default) in enumerate(declared):
                    key = parameter.partition(":")[0].strip()
                    scope[key] = (given.get(position) or given.get(key) or default, call)
                scopes.append(scope)
        return scopes

    def assigned(self, name: str, before: int) -> tuple[str, int]:
        """The expression last assigned to a name before this offset, and its own offset. Empty if it is not known."""
        places = self._assignments.get(name, ())
        # A function may use a constant that is set after it.
        at = next((place for place in places if abs(place) < before), places[0] if len(places) == 1 else -1)
        return ("".join(self._items(self._code, at, stops="\n;")[:1]), at - 1) if at > 0 else ("", 0)

    def value(self, text: str, at: int, scope: Scope, depth: int = 0) -> object:
        """The value of an expression that stands at this offset."""
        if not text or depth > _MAX_DEPTH or not self.spend():
            return None
        if literal := _LITERAL().fullmatch(text):
            return self.string(int(literal[2]), at, scope, depth, is_formatted="f" in literal[1].lower())
        if _CONSTANT().fullmatch(text):
            return text.lower()
        if _NAME().fullmatch(text):
            if text in scope:
                return self.value(*scope[text], {}, depth + 1)
            return self.value(*self.assigned(text, at), scope, depth + 1)
        if text[0] == "{" and text[-1] == "}":
            return self._mapping(text, at, scope, depth + 1)
        if text[0] in "[(" and text[-1] in "])":
            items = [self.value(item, at, scope, depth + 1) for item in self._items(text, 1)]
            return items[0] if text[0] == "(" and len(items) == 1 else items
        return self._computed(text, at, scope, depth)

    def _computed(self, text: str, at: int, scope: Scope, depth: int) -> object:
        """The value of a concatenation, a format, or a call that leaves its argument as it is."""
        if suffix := _SUFFIX().search(text):
            return self.value(text[: suffix.start()], at, scope, depth + 1)
        if len(parts := _JOINT().split(text, _MAX_ITEMS)) > 1 and text[-1] != "}" and "dumps(" not in text:
            known = (self.value(part, at, scope, depth + 1) for part in parts)
            joint = "/" if " / " in text else ""
            return joint.join(part if isinstance(part, str) else UNKNOWN for part in known)[:_MAX_STRING]
        if wrapper := _WRAPPER().match(text):
            return self.value("".join(self._items(text, wrapper.end())[:1]), at, scope, depth + 1)
        if literal := _LITERAL().match(text):  # "... %s" % name
            return self.string(int(literal[2]), at, scope, depth) if text.startswith(" %", literal.end()) else None
        return None

    def string(self, number: int, at: int, scope: Scope, depth: int = 0, *, is_formatted: bool | None = None) -> str:
        def fill(found: re.Match[str]) -> str:
            if found[1] is None:
                return found[0][0]
            value = self.value(found[1], at, scope, depth + 1) if found[1].isidentifier() else None
            return value[:500] if isinstance(value, str) else UNKNOWN

        self.used.add(number)
        written = self._source.strings[number]
        quote = written[:3] if written[:3] in ('"""', "'''") else written[0]
        text = written[len(quote) :].removesuffix(quote)
        if quote == "`":
            text = _TEMPLATE_PLACEHOLDER().sub(fill, text)
        elif is_formatted or (is_formatted is None and f"f'{number}\"" in self._code):
            text = _PLACEHOLDER().sub(fill, text)
        if "\\" in text:
            text = text.replace("\\\n", "").replace("\\n", "\n").replace(f"\\{quote[0]}", quote[0])
        return text

    def _mapping(self, text: str, at: int, scope: Scope, depth: int) -> dict[str, object]:
        """A dict or an object. One with a key that is not known, or with a spread, has the key `UNKNOWN`."""
        fields: dict[str, object] = {}
        for item in self._items(text, 1):
            key, _, value = item.partition(":")
            is_bare = self._source.is_javascript and key.isidentifier()
            name = key if is_bare else self.value(key.strip(), at, scope, depth)
            if name != "headers":
                fields[name if isinstance(name, str) else UNKNOWN] = self.value(value.strip() or key, at, scope, depth)
        return fields

    def _items(self, text: str, start: int, stops: str = "") -> list[str]:
        """The comma-separated items from this offset to the bracket that closes them, or to one of `stops`."""
        items, depth = [], 0
        end = min(len(text), start + _MAX_EXPRESSION)
        for found in _PUNCTUATION().finditer(text, start, end):
            sign = found[0]
            self._fuel -= 1
            if sign in "([{":
                depth += 1
            elif depth:
                depth -= sign in ")]}"
            elif sign == ",":
                items.append(text[start : found.start()].strip())
                start = found.end()
            elif sign in ")]}" or sign in stops:
                end = found.start()
                break
            if self._fuel < 0:
                return [UNKNOWN]
        items = [item for item in (*items, text[start:end].strip()) if item]
        return items if len(items) <= _MAX_ITEMS else [*items[:_MAX_ITEMS], "..."]

    @lazy_property
    def _assignments(self) -> dict[str, list[int]]:
        """The offsets of the values assigned to each name, last first. That of a `+=` is negative."""
        places: dict[str, list[int]] = {}
        for found in _REVERSED_ASSIGNMENT().finditer(self._source.reversed):
            at = len(self._code) - found.start()
            places.setdefault(found[2][::-1], []).append(-at if found[1] else at)
        return places

    @lazy_property
    def _functions(self) -> list[tuple[str, int, int]]:
        """Each top-level function's name, and the offsets of its opening bracket and its end."""
        functions = []
        for found in _DEFINITION().finditer(self._code):
            end = _UNINDENTED().search(self._code, found.end())
            functions.append((found[1] or found[2], found.end() - 1, end.start() if end else len(self._code)))
        return functions
