"""Read the JSON values in a file, one at a time, whether each takes one line or several."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any, Protocol

from otel_effects._common.files import OnBad, refuse, text_lines

MAX_DOCUMENT = 256 * 2**20
# Each value with its place in the file, for messages.
Documents = Iterator[tuple[str, Any]]

_BETWEEN = re.compile(r"[\s\ufeff\x1a\x00]*")
# A crash can leave a run of NULs where a file's last writes should be. Writing may have gone on after it.
_NULS = "\0\0"
_OPENING = re.compile(r"[\s\ufeff]*[{\[]\s*")
# What people put around JSON: comments, a Markdown fence, and a title above it. The end of a cut line is no title.
_COMMENT = re.compile(r"[ \t]*(?:#|//|```)[^{}]*$")
_TITLE = re.compile(r'[^{}\[\]"]{1,200}')
_MAX_TITLES = 5
_decode = json.JSONDecoder(strict=False).raw_decode
TOO_LARGE = f"one request is over the limit of {MAX_DOCUMENT >> 20} MiB; write one request a line"


class TornLineHandler(Protocol):
    """Recognises lines that a dying writer left unfinished, which are then skipped and do not make the file bad."""

    def torn_length(self, text: str) -> int:
        """Return the length of the unfinished line at the start of `text`, or 0 if there is none."""

    def lost(self, place: str, cause: str) -> None: ...


def items(documents: Documents) -> Documents:
    """The documents, with each top-level array replaced by its items."""
    return ((place, item) for place, value in documents for item in (value if isinstance(value, list) else [value]))


class JsonReader:
    def __init__(
        self, stream: io.BufferedReader, name: str, on_bad: OnBad, torn: TornLineHandler | None = None
    ) -> None:
        self._lines = enumerate(text_lines(stream, MAX_DOCUMENT), 1)
        self._name, self._on_bad, self._torn = name, on_bad, torn

    def documents(self) -> Documents:
        is_multiline, has_begun = True, False
        titles: list[int] = []
        for number, line in self._lines:
            if _NULS in line and (self._torn or _NULS in line.rstrip("\0")):
                yield from self._around_nuls(line, self._place(number))
            elif _BETWEEN.fullmatch(line) or _COMMENT.match(line):
                continue
            elif not has_begun and len(titles) < _MAX_TITLES and _TITLE.fullmatch(line):
                titles.append(number)
            else:
                has_begun = True
                self._check_size(len(line), number)
                is_multiline = self._opens_multiline(line, was_multiline=is_multiline)
                yield from self._multiline_values(line, number) if is_multiline else self._values(line, number)
        if titles and not has_begun:
            self._on_bad(f"{self._place(titles[0])}: this is text, and not JSON")

    def _place(self, number: int) -> str:
        return f"{self._name}: line {number}"

    def _check_size(self, size: int, number: int) -> None:
        if size > MAX_DOCUMENT:
            refuse(f"{self._place(number)}: {TOO_LARGE}")

    def _around_nuls(self, line: str, place: str) -> Documents:
        """Report a line's NUL bytes, and return the whole objects between them. No value may span the NULs."""
        cause = "NUL bytes stand in place of data, as after a crash"
        if self._torn:
            self._torn.lost(place, cause)
        else:
            self._on_bad(f"{place}: {cause}")
        return ((place, _decode(side)[0]) for side in line.split("\0") if _is_whole(side))

    def _opens_multiline(self, line: str, *, was_multiline: bool) -> bool:
        if _OPENING.fullmatch(line):
            return True
        # After a whole value on one line, a line that stops at a comma was cut short.
        is_open = was_multiline and line.rstrip()[-1:] in "{[,:" and line.lstrip()[:1] in "{["
        return is_open and not (self._torn and self._torn.torn_length(line))

    def _multiline_values(self, first: str, number: int) -> Documents:
        """Read on until the value that the line `first` opens is closed."""
        lines, size, tried = [first], len(first), 0
        _, line = next(self._lines, (0, ""))
        if self._torn and first.strip() == "{" and line[:1] in "{":
            # No object goes on like this, so it is a line that was torn after its first byte.
            yield from self._values("{", number)
            yield from self._values(line, number + 1)
            return
        while line:
            lines.append(line)
            size += len(line)
            self._check_size(size, number)
            if _is_whole(line) and _is_whole(lines[-2]):
                break  # with no comma between them, they are not parts of one value
            # Without indentation many lines look like the end, so each try waits for twice the text of the last.
            if line[0] in "}]" and size >= 2 * tried:
                faults: list[str] = []
                values = list(self._values("".join(lines), number, faults))
                if not faults:
                    yield from values
                    return
                tried = size
            _, line = next(self._lines, (0, ""))
        # A line that was cut where a value could go on must not take the whole lines after it along.
        end = len(lines)
        while end > 1 and _is_whole(lines[end - 1]):
            end -= 1
        for at, part in [(number, "".join(lines[:end])), *enumerate(lines[end:], number + end)]:
            yield from self._values(part, at)

    def _values(self, text: str, number: int, faults: list[str] | None = None) -> Documents:
        """The values in a text that starts at line `number`. With `faults`, errors go there and are not reported."""
        on_bad, torn = (self._on_bad, self._torn) if faults is None else (faults.append, None)
        at = start = 0
        while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            number, start = number + text.count("\n", start, at), at
            try:
                value, at = _decode(text, start)
            except json.JSONDecodeError as error:
                if torn and (length := torn.torn_length(text[start:])):
                    torn.lost(self._place(number), "it is cut short, as when its writer dies")
                    at += length
                    continue
                on_bad(f"{self._name}: {_syntax_error(error, start, number)}")
                return
            except (RecursionError, ValueError) as error:
                cause = "it is nested too deeply" if isinstance(error, RecursionError) else "a number is too long"
                on_bad(f"{self._place(number)}: {cause}")
                return
            if not isinstance(value, dict | list) and text[at:].strip():
                on_bad(f"{self._place(number)}: not valid JSON (it starts in the middle of a value)")
                return
            yield self._place(number), value


def _syntax_error(error: json.JSONDecodeError, start: int, number: int) -> str:
    """The place and cause of an error in the value that begins at offset `start`, on line `number`."""
    text = error.doc.rstrip()
    is_cut = error.msg.startswith("Unterminated") or error.pos >= len(text)
    cause = "the JSON is cut short" if is_cut else f"not valid JSON ({error.msg.lower()})"
    at = min(error.pos, len(text))
    line, column = number + text.count("\n", start, at), at - text.rfind("\n", 0, at)
    last = number + text.count("\n", start)
    extent = f", so lines {number} to {last} cannot be read" if last > number else ""
    return f"line {line}, column {column}: {cause}{extent}"


def _is_whole(line: str) -> bool:
    """Whether the line is exactly one complete JSON object."""
    text = line.rstrip()
    try:
        return text[:1] == "{" and text[-1] == "}" and _decode(text)[1] == len(text)
    except (RecursionError, ValueError):
        return False
