"""Takes the prose out of a message, which may be JSON or hold reasoning in tags."""

import re
from collections.abc import Iterator, Mapping
from typing import Final

from otel_effects._classify.content import as_text
from otel_effects._classify.lexicon.words import word_set, words_in
from otel_effects._classify.results.parsing import parse

_JSON_ESCAPE: Final = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ANSWER_IN_JSON: Final = re.compile(r'"(?:action_input|final_answer|answer|message)"\s*:\s*"([^"\\]*(?:\\.[^"\\]*)*)')
_OUTCOME_KEYS: Final = word_set("status result outcome success ok done")
_REPLY_KEYS: Final = word_set(
    """message response reply answer text summary content output action_input final_answer final_response
    final_message finalanswer"""
)
_ADDRESSING: Final = word_set("you your")
_MAX_TEXT: Final = 8000
_GOOD_OUTCOMES: Final = word_set("success succeeded done completed true")
_THINKING: Final = re.compile(r"<(/?)(?:thinking|think|scratchpad|reasoning)>")
_TYPOGRAPHY: Final = str.maketrans("’‘“”–•\u2011\u00a0\u202f", "''\"\"---  ")


def is_wrapped_prose(output: Mapping[str, object]) -> bool:
    """Whether a structured output only wraps a reply, and has no boolean field that could be a claim of its own."""
    if any(isinstance(value, bool) and str(key).lower() not in _OUTCOME_KEYS for key, value in output.items()):
        return False
    has_reply = any(isinstance(value, str) and str(key).lower() in _REPLY_KEYS for key, value in output.items())
    return has_reply or not _ADDRESSING.isdisjoint(words_in(as_text(output, _MAX_TEXT)))


def prose_of(message: str) -> str:
    """The message's prose, with plain quotes and dashes."""
    text = _unwrap(message)
    return text if text.isascii() else text.translate(_TYPOGRAPHY)


def _unwrap(message: str) -> str:
    text = message.strip()
    if text.startswith("```json") and text.endswith("```"):
        text = text[7:-3].strip()
    if text.startswith(("{", '["', "[{")) and (data := parse(text, keep_cut_string=True)) is not text:
        return "\n".join(_lines_of(data))
    if "<" in text and len(parts := _THINKING.split(text)) > 1:
        spoken = [parts[0], *(part for closes, part in zip(parts[1::2], parts[2::2], strict=True) if closes)]
        text = "\n".join(spoken).strip() or "\n".join(parts[::2])
    if '":' in text:
        text = "\n".join([*map(_unescape, _ANSWER_IN_JSON.findall(text)), text])
    if text.startswith('"') and text.endswith('"') and text.count('"') == 2:
        return text[1:-1]
    return text


def _lines_of(data: object) -> Iterator[str]:
    """The sentences in parsed JSON. Nested ones are yielded as list items, since they are more often data."""
    # A stack, because data may be nested more deeply than Python can recurse.
    waiting: list[tuple[object, object, int]] = [(None, data, 0)]
    while waiting:
        key, value, depth = waiting.pop()
        if isinstance(value, dict):
            waiting += [(name, item, depth + 1) for name, item in reversed(value.items())]
        elif isinstance(value, list):
            waiting += [(None, item, depth) for item in reversed(value)]
        elif depth == 1 and key in _OUTCOME_KEYS and str(value).lower() in _GOOD_OUTCOMES:
            yield "Done."
        elif isinstance(value, str) and " " in value:
            yield "- " + value if depth > 1 else value


def _unescape(text: str) -> str:
    return _JSON_ESCAPE.sub(_unescaped, text) if "\\" in text else text


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 5:
        return " " if code[1] in "dD" else chr(int(code[1:], 16))
    return "\n" if code == "n" else " " if code in "rt" else code
