"""Langfuse's exports: a trace with its observations, from the API or the UI, or one observation of a list."""

from typing import Any

from otel_effects._otlp import IsWanted, Request
from otel_effects._trace_files.exported import ExportedSpan, key_of, optional_key, parsed, times_of
from otel_effects._trace_files.langfuse_attributes import attributes_of

NAME = "Langfuse"

# An observation's fields, by names in lower case with no underscores, since exports differ in both.
_Fields = dict[str, Any]


def recognises(record: dict[str, Any]) -> bool:
    observations = record.get("observations")
    if isinstance(observations, list) and observations:
        return _is_observation(observations[0])
    return _is_observation(record) and "traceid" in _fields(record)


def _is_observation(record: Any) -> bool:
    if not (isinstance(record, dict) and "id" in record and isinstance(record.get("type"), str)):
        return False
    return record["type"].isupper() and "starttime" in _fields(record)


def read(record: dict[str, Any], is_wanted: IsWanted) -> Request:
    if _is_observation(record):
        span = _span(_fields(record))
        span.is_listed = True
        return [span]
    # The UI's download has the observations twice, and those inside the trace have no content.
    trace = _fields(record.get("trace") or record)
    shared = {"traceid": trace.get("id"), "sessionid": trace.get("sessionid")}
    observations = [shared | _fields(observation) for observation in record["observations"]]
    spans = [*map(_span, observations)]
    roots = [span for span in spans if not span.parent_key]
    if len(roots) > 1 and not any(span.scope for span in spans):
        spans.append(_root_above(roots, trace, observations[0]["traceid"]))
    return [*spans]


def _root_above(roots: list[ExportedSpan], trace: _Fields, trace_id: Any) -> ExportedSpan:
    """Before its SDKs used OpenTelemetry, the trace itself stood for the outermost function, and had no observation."""
    root = _span(trace | {"id": f"trace {trace_id}", "traceid": trace_id, "type": "SPAN", "starttime": 0})
    root.start, root.end = min(span.start for span in roots), max(span.end for span in roots)
    for span in roots:
        span.parent_key = root.key
    return root


def _fields(record: dict[str, Any]) -> _Fields:
    return {name.replace("_", "").lower(): value for name, value in record.items()}


def _span(observation: _Fields) -> ExportedSpan:
    trace, metadata = observation["traceid"], _mapping(observation.get("metadata"))
    scope = str(_part(metadata, "scope").get("name") or "")
    return ExportedSpan(
        key_of(trace, observation["id"]),
        optional_key(trace, observation.get("parentobservationid")),
        *times_of(observation["starttime"], observation.get("endtime")),
        str(observation.get("name") or ""),
        attributes_of(observation, _part(metadata, "attributes"), scope),
        _part(metadata, "resourceAttributes"),
        scope,
        error=str(observation.get("statusmessage") or "") if observation.get("level") == "ERROR" else None,
    )


def _part(metadata: dict[str, Any], name: str) -> dict[str, Any]:
    """What Langfuse kept of the original span under this name, as an object or spread over dotted keys."""
    spread = {key[len(name) + 1 :]: value for key, value in metadata.items() if key.startswith(f"{name}.")}
    return _mapping(metadata.get(name)) | spread


def _mapping(value: Any) -> dict[str, Any]:
    return found if isinstance(found := parsed(value), dict) else {}
