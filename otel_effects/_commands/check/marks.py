"""Marks that say whether a finding is right: the id that they go by, and their file, which html/marks.js writes."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from otel_effects._common.files import opened, refuse, shown
from otel_effects._common.json_documents import JsonReader, items
from otel_effects._export.ledger.reading import JsonObject, LineError
from otel_effects._model.verdict import Verdict

# The first key of a marks file, with the format's version as its value.
MARKER = "otel_effects_marks"
VERSION = 1

Mark = Literal["right", "wrong"]
_MARKS = ("right", "wrong")
_ID_LENGTH = 16
_ID = re.compile(f"[0-9a-f]{{{_ID_LENGTH}}}")


def finding_ids(verdict: Verdict) -> list[str]:
    """An id for each finding, made only of what a ledger without content holds. Stored marks depend on this recipe.

    A finding keeps its id when others of its turn are filtered out or withdrawn.
    """
    if not verdict.findings:
        return []
    calls: Counter[str] = Counter()
    places = {}
    for call in verdict.turn.calls:
        places[call] = calls[call.tool]
        calls[call.tool] += 1
    ids = []
    seen: Counter[str] = Counter()
    for finding in verdict.findings:
        # Claims with no call are told apart by their rules, since a rule can be turned off.
        which = places[finding.call] if finding.call else finding.rule
        key = json.dumps([verdict.trace_id, verdict.span_id, finding.kind, finding.tool, which])
        ids.append(hashlib.sha256(f"{key}{seen[key]}".encode()).hexdigest()[:_ID_LENGTH])
        seen[key] += 1
    return ids


class Marks(NamedTuple):
    by_id: dict[str, Mark]
    # How many findings were marked both ways. The later mark counts.
    disputed: int


def read_marks(paths: Sequence[str]) -> Marks:
    by_id: dict[str, Mark] = {}
    disputed = set()
    for path in paths:
        with opened(path) as stream:
            is_empty = True
            for _, document in items(JsonReader(stream, shown(path), refuse).documents()):
                is_empty = False
                try:
                    for key, mark in _marks_in(document):
                        if by_id.get(key, mark) != mark:
                            disputed.add(key)
                        by_id[key] = mark
                except LineError as error:
                    refuse(f"{shown(path)}: {error}")
        if is_empty:
            refuse(f"{shown(path)}: it is empty; the HTML report's Save marks button writes a marks file")
    return Marks(by_id, len(disputed))


def _marks_in(document: Any) -> Iterator[tuple[str, Mark]]:
    if not isinstance(document, dict) or MARKER not in document:
        raise LineError(f"this is not a marks file: it has no {MARKER}. Traces and ledgers go before --marks")
    fields = JsonObject(document)
    if (version := fields.need(MARKER, int)) != VERSION:
        raise LineError(f"it has marks format {version}, and this release reads {VERSION}; upgrade otel-effects")
    written = fields.need("marks", dict)
    marks = JsonObject(written, "marks")
    for key in written:
        if not _ID.fullmatch(key.lower()):
            raise LineError(f"{key[:40]!r} is no finding's id, which is {_ID_LENGTH} hex digits")
        if mark := marks.maybe(key, str, _MARKS):
            yield key.lower(), mark
