"""Walks a request in OTLP/JSON. Traces and logs nest alike: as resources, scopes and records."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from otel_effects._model.span import Attributes
from otel_effects._otlp import OtlpError
from otel_effects._otlp.json_values import MALFORMED, attributes_from, camel_cased, cause_of, listed

Record = TypeVar("Record")


class Nesting(NamedTuple):
    """The spellings of each level's key. Error messages use the first."""

    resources: tuple[str, ...]
    scopes: tuple[str, ...]
    records: tuple[str, ...]


def records_in(
    document: Any,
    nesting: Nesting,
    decode: Callable[[dict[str, Any], Attributes, str], Record | None],
    rejected: list[str] | None,
) -> list[Record]:
    """Decode each record, given its resource and its scope's name. One that decodes to None is left out.

    A bad record raises, or is skipped and described in `rejected` if that is given.
    """
    place = resources = nesting.resources[0]
    if not isinstance(document, dict):
        raise OtlpError(f"expected an object with {resources}")
    records = []
    try:
        for r, source in enumerate(listed(document, *nesting.resources)):
            place = f"{resources}[{r}]"
            resource = attributes_from((source.get("resource") or {}).get("attributes"))
            for s, scoped in enumerate(listed(source, *nesting.scopes)):
                place = f"{resources}[{r}].{nesting.scopes[0]}[{s}]"
                described = scoped.get("scope") or camel_cased(scoped).get("instrumentationLibrary") or {}
                scope = str(described.get("name") or "")
                for at, raw in enumerate(listed(scoped, *nesting.records)):
                    try:
                        if (record := decode(raw, resource, scope)) is not None:
                            records.append(record)
                    except MALFORMED as error:
                        position = f"{place}.{nesting.records[0]}[{at}]"
                        if rejected is None:
                            place = position
                            raise
                        rejected.append(f"{position}: {cause_of(error)}")
    except MALFORMED as error:
        raise OtlpError(f"{place}: {cause_of(error)}") from None
    return records
