"""A folder of cases, one JSON file each. People edit them, so they are read with care and never overwritten."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from otel_effects._common.errors import InputError
from otel_effects._common.files import opened, refuse
from otel_effects._common.json_documents import JsonReader
from otel_effects._export.ledger.restoring import JsonObject, LineError, call_from
from otel_effects._model.evidence import Turn

# The first key of every case, with the format's version as its value.
MARKER = "otel_effects_case"
VERSION = 1


class CaseFile(NamedTuple):
    path: Path
    findings: tuple[tuple[str, str], ...]
    claim: Mapping[str, Any]
    turn: Turn


def write_case(folder: Path, name: str, case: Mapping[str, Any]) -> bool:
    """Write a case unless its file exists, and return whether it was written."""
    path, draft = folder / f"{name}.json", folder / f".{name}.draft"
    text = json.dumps(case, indent=2, ensure_ascii=False)
    # Invisible characters stay escaped, so that a reviewer sees everything that the test will use.
    text = "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)
    try:
        if path.exists():
            return False
        folder.mkdir(parents=True, exist_ok=True)
        draft.write_text(text + "\n", encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        cause = "it is not a folder" if folder.is_file() else error.strerror
        raise InputError(f"{folder}: the cases cannot be written: {cause}") from None
    return True


def case_paths(path: Path) -> list[Path]:
    found = sorted(path.glob("[!.]*.json")) if path.is_dir() else [path] if path.exists() else []
    if not found:
        raise InputError(f"{path} holds no cases; `otel-effects cases LEDGER --out FOLDER` writes them")
    return found


def read_case(path: Path) -> CaseFile:
    with opened(str(path)) as stream:
        documents = [each for _, each in JsonReader(stream, str(path), refuse).documents()]
    try:
        if len(documents) != 1:
            raise LineError(f"a case file holds one JSON object, and this one has {len(documents)}")
        return _recorded(path, JsonObject(documents[0]))
    except LineError as error:
        raise InputError(f"{path}: {error}") from None


def _recorded(path: Path, fields: JsonObject) -> CaseFile:
    if (version := fields.need(MARKER, int)) != VERSION:
        raise LineError(f"it has case format {version}, and this release reads {VERSION}; upgrade otel-effects")
    context = fields.inner("context") or JsonObject({})
    turn = Turn(
        trace_id=fields.identifier("trace_id", 32) if fields.maybe("trace_id", str) else 0,
        service=fields.maybe("service_name", str) or "case",
        agent=fields.maybe("agent", str),
        request=fields.maybe("request", str),
        calls=[call_from(call, at) for at, call in enumerate(fields.each("calls"))],
        earlier=[call_from(call, at) for at, call in enumerate(context.each("earlier"))],
        hidden_history=context.flag("hidden_history"),
        known_tools=context.texts("known_tools"),
    )
    findings = tuple((each.need("kind", str), each.need("tool", str)) for each in fields.each("findings"))
    return CaseFile(path, findings, fields.maybe("claim", dict) or {}, turn)
