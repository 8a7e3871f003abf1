"""Parses JSON or a Python repr, also when it was cut short by a limit on length."""

import json
import re
from typing import Final

from otel_effects._classify.patterns import lazy

_MAX_DEPTH: Final = 40
# The faster `json` parser is tried on each container first. A miss costs time in proportion to the text.
_MAX_JSON_MISSES: Final = 6
_LONG_RECORD: Final = 400
_MAX_RECORD_DEPTH: Final = 6
_NOT_BRACKETS: Final = bytes(set(range(256)) - set(b"[]{}"))
_CLOSERS: Final = bytes.maketrans(b"[{", b"]}")

_JSON_STARTS: Final = tuple('{["-0123456789')
_LITERAL_STARTS: Final = ("{", "[", "(", '"', "'", 'b"', "b'")

_json_at = json.JSONDecoder(strict=False).raw_decode
_TOKEN = lazy(
    r"""[bu]?(?P<string>"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*')""",
    r"""[bu]?(?P<cut>["'])""",
    r"(?P<open>[\[{(])",
    r"(?P<close>[\]})])",
    r"(?P<number>-?[0-9]{1,100}(?P<fraction>(?:\.[0-9]{0,100})?(?:[eE][+-]?[0-9]{1,4})?))",
    r"(?P<name>[A-Za-z_$][\w.$]{0,200})(?P<role>[(=:]?)",
    r"<(?P<angled>[^<>]{0,300})>",
    r"(?P<end>(?:\.\.\.|…).{0,80}\Z|-?\Z)",
    before=r"(?s)[\s,:]*",
)
_ESCAPE = lazy(r"(?s)\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)")
# `Result(ok=False)`, `Result({...})`, and `ok=False id=3`, which is how pydantic prints a model.
_FIELDS_START = lazy(r"[A-Za-z_][\w.]{0,80}\((?:\w{1,60}=|\{)", r"(?P<bare>[A-Za-z_]\w{0,60}=)")
_ESCAPED: Final = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\\": "\\", "'": "'", '"': '"', "/": "/"}
_CONSTANTS: Final[dict[str, object]] = {
    **dict.fromkeys(("None", "null", "undefined", "nan", "NaN", "inf")),
    **dict.fromkeys(("True", "true"), True),
    **dict.fromkeys(("False", "false"), False),
}
_NOTHING: Final = object()


class _Keyword(str):
    """The name in `name=value` or `name: value`."""

    __slots__ = ()


def parse(text: str, *, keep_cut_string: bool = False) -> object:
    """Parse `text`, or return it unchanged if it is not data. `keep_cut_string` keeps a truncated last string."""
    source = text.strip()
    if source.startswith(_JSON_STARTS):
        try:
            value, end = _json_at(source)
        except (ValueError, RecursionError):
            if keep_cut_string and (record := _closed_record(source)):
                return record
        else:
            return value if end == len(source) else text
    elif source in _CONSTANTS:
        return _CONSTANTS[source]
    if not source.startswith(_LITERAL_STARTS):
        start = _FIELDS_START().match(source) if "=" in source or "({" in source else None
        if start is None:
            return text
        if start["bare"]:
            source = f"fields({source})"
    value = _Parser(source, keep_cut_string).parse()
    return text if value is _NOTHING else value


def _closed_record(source: str) -> object:
    """Parse a long, truncated JSON object without its cut member. None if that member may report a failure.

    Half of a value that is only content would otherwise be read as the call's result.
    """
    if source[0] != "{" or source.startswith("{'") or len(source) < _LONG_RECORD or "\\" in source:
        return None
    pieces = source.split('"')
    last = next((at for at in range((len(pieces) - 1) & ~1, 0, -2) if "," in pieces[at]), 0)
    dropped = '"'.join(pieces[last:]).lower()
    pieces[last:] = [pieces[last].rpartition(",")[0]]
    brackets = "".join(pieces[::2]).encode("ascii", "ignore").translate(None, _NOT_BRACKETS)
    for _ in range(_MAX_RECORD_DEPTH):
        brackets = brackets.replace(b"{}", b"").replace(b"[]", b"")
    if len(brackets) < 2 and any(cue in dropped for cue in ("err", "fail", "status", "false", "{", "[")):
        return None
    try:
        record = json.loads('"'.join(pieces) + brackets[::-1].translate(_CLOSERS).decode(), strict=False)
    except (ValueError, RecursionError):
        return None
    return record if len(record) > 3 else None


def _unescape(text: str) -> str:
    return _ESCAPE().sub(_escaped_character, text) if "\\" in text else text


def _escaped_character(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, match[0])


class _Parser:
    """Reads literals and constructor calls without evaluating anything."""

    __slots__ = ("cut", "keep_cut_string", "misses", "next_token", "position", "source")

    def __init__(self, source: str, keep_cut_string: bool) -> None:
        self.source = source
        self.keep_cut_string = keep_cut_string
        self.misses = 0 if source.startswith(("{'", "[{'")) else _MAX_JSON_MISSES
        self.next_token = _TOKEN().match
        self.position = 0
        self.cut = False

    def parse(self) -> object:
        """The one value that the source holds, or `_NOTHING`."""
        try:
            value = self.value(0)
        except ValueError:
            return _NOTHING
        is_value = bool(value) if self.cut else self.position == len(self.source)
        return value if is_value and not isinstance(value, _Keyword) else _NOTHING

    def value(self, depth: int) -> object:
        """The next value, or `_NOTHING` at a closing bracket or the end. Raises ValueError on other text."""
        token = self.next_token(self.source, self.position)
        if token is None or depth > _MAX_DEPTH:
            raise ValueError("not a literal")
        self.position = token.end()
        kind = token.lastgroup
        if kind == "string":
            return _unescape(token["string"][1:-1])
        if kind == "open":
            return self._container(token["open"], depth)
        if kind == "close":
            return _NOTHING
        if kind == "role":
            return self._named(token["name"], token["role"], depth)
        if kind == "angled":
            # An enum member prints as `<State.FAILED: 'failed'>`.
            member, colon, _ = token["angled"].partition(": ")
            return member.rpartition(".")[2] if colon else f"<{token['angled']}>"
        if kind == "number" and self.position < len(self.source):
            return float(token["number"]) if token["fraction"] else int(token["number"])
        self.cut = True
        if kind == "cut" and self.keep_cut_string and self.position < len(self.source):
            return _unescape(self.source[self.position :])
        return _NOTHING

    def _container(self, bracket: str, depth: int) -> object:
        if depth and self.misses and bracket != "(":
            try:
                value, self.position = _json_at(self.source, self.position - 1)
            except (ValueError, RecursionError):
                self.misses -= 1
            else:
                return value
        items = self._items(depth)
        if bracket != "{":
            if any(isinstance(item, _Keyword) for item in items):
                raise ValueError("prose in brackets")
            return items
        if len(items) % 2 and not self.cut:
            return items  # a set
        return {
            str(key) if isinstance(key, str | list | dict) else key: value
            for key, value in zip(items[::2], items[1::2], strict=False)
        }

    def _items(self, depth: int) -> list[object]:
        items = []
        while not self.cut and (item := self.value(depth + 1)) is not _NOTHING:
            # A container that was cut before its first member is not known to be empty.
            if item or not self.cut:
                items.append(item)
        return items

    def _named(self, name: str, role: str, depth: int) -> object:
        if role == "(":
            return _constructed(name, self._items(depth))
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if role:
            return _Keyword(name)
        if self.position == len(self.source):
            self.cut = True
            return _NOTHING
        raise ValueError("a bare word")


def _constructed(name: str, arguments: list[object]) -> object:
    """A constructor call as its fields, or as its only argument, as in `Decimal('1.5')`."""
    fields: dict[object, object] = {}
    remaining = iter(arguments)
    for argument in remaining:
        if isinstance(argument, _Keyword):
            if (value := next(remaining, _NOTHING)) is not _NOTHING:
                fields[str(argument)] = value
        elif isinstance(argument, dict):
            fields.update(argument)
    if fields:
        return fields
    if len(arguments) != 1 or isinstance(arguments[0], _Keyword):
        return f"{name}(...)"
    return f"{name}: {arguments[0]}" if name.endswith(("Error", "Exception")) else arguments[0]
