"""Read a ledger's lines, however the file was saved."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Mapping
from typing import Any

from otel_effects._common.files import OnBad, peek_text
from otel_effects._common.json_documents import Documents, JsonReader, items
from otel_effects._export.ledger import MARKER, VERSION
from otel_effects._otlp.files import is_protobuf

_START = f'{{"{MARKER}":'
_COLUMNS = ("trace_id", "span_id", "service_name", "agent", "conversation_id", "end", "verdict", "basis", "rests_on")
_PART_OF_A_TOKEN = re.compile(r"|t|tr|tru|f|fa|fal|fals|n|nu|nul|-|\.|[eE][-+]?|\\?u[0-9a-fA-F]{0,4}")


class TornLines:
    """A writer that dies in mid-line loses that line and no other, so a reader goes on."""

    def __init__(self, on_torn: OnBad) -> None:
        self._on_torn = on_torn

    def torn_length(self, text: str) -> int:
        """A torn line is valid JSON that stops early. A line with an earlier error is damaged, and counts as bad."""
        following = text.find(_START, 1)
        length = following if following > 0 else len(text)
        written = text[:length].rstrip("\0\r\n")
        if written.startswith(_START):
            return length if _stops_early(written) else 0
        # A lone brace opens a value over several lines, unless the file or its line ends there.
        return length if _START.startswith(written) and (len(written) > 1 or text[:length] == "{") else 0

    def lost(self, place: str, cause: str) -> None:
        self._on_torn(f"{place}: a torn ledger line: {cause}")


def _stops_early(text: str) -> bool:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.msg.startswith("Unterminated") or _PART_OF_A_TOKEN.fullmatch(text, error.pos) is not None
    except (RecursionError, ValueError):
        pass
    return False


def is_ledger_line(document: Any) -> bool:
    return isinstance(document, dict) and MARKER in document


def looks_like_ledger(stream: io.BufferedReader) -> bool:
    """Whether an `opened` stream starts as a ledger does. Nothing is consumed."""
    return not is_protobuf(stream) and f'"{MARKER}"' in peek_text(stream)


def ledger_lines(stream: io.BufferedReader, name: str, on_bad: OnBad, on_torn: OnBad) -> Documents:
    """Each line of an `opened` stream, with its place."""
    for place, line in items(JsonReader(stream, name, on_bad, TornLines(on_torn)).documents()):
        if not is_ledger_line(line):
            on_bad(f"{place}: this is not a ledger line: it has no {MARKER}")
        elif problem := version_problem(line):
            on_bad(f"{place}: {problem}")
        else:
            yield place, line


def version_problem(line: Mapping[str, Any]) -> str | None:
    version = line[MARKER]
    if version in (VERSION, str(VERSION)):
        return None
    return f"the line has ledger format {str(version)[:20]!r}, and this release reads {VERSION}; upgrade otel-effects"


def flat_row(line: Mapping[str, Any]) -> dict[str, Any]:
    """A line as one row of a table: who, how it ended, and its counts. None is absent, and 0 is a recorded zero."""
    counts, attributes = line.get("counts"), line.get("attributes")
    return {
        **(attributes if isinstance(attributes, dict) else {}),
        **{key: line.get(key) for key in _COLUMNS},
        **(counts if isinstance(counts, dict) else {}),
    }
