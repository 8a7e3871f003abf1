"""Decodes what a database's client prints for a statement: PostgreSQL's command tags and MySQL's "Query OK"."""

from typing import Final

from otel_effects._classify.patterns import lazy
from otel_effects._classify.results import by_tool
from otel_effects._classify.results.fields import Decode
from otel_effects._classify.results.reports import DONE, NO_MATCH
from otel_effects._model.evidence import CallResult

_MAX_TAGS: Final = 4_000
_STARTS: Final = ("BEGIN", "START", "INSERT", "UPDATE", "DELETE", "MERGE", "COPY", "ROLLBACK", "COMMIT", "SET")
_STARTS_OF_DEFINITIONS: Final = ("CREATE ", "ALTER ", "DROP ", "TRUNCATE ", "GRANT", "REVOKE")
_TAG = lazy(
    r"(?:INSERT 0|UPDATE|DELETE|MERGE|COPY) (?P<rows>\d{1,18})",
    r"(?P<definition>(?:CREATE|ALTER|DROP|TRUNCATE)(?: (?!FAIL|ERROR|DENIED|NOT\b)[A-Z]{2,12}){1,3}|GRANT|REVOKE)",
    r"BEGIN|START TRANSACTION|SET|COMMIT|ROLLBACK",
)
_QUERY_OK = lazy(r"Query OK, (\d{1,18}) rows? affected")
_MATCHED = lazy(r"Rows matched: (\d{1,18})")


def command_tags(text: str, decode: Decode) -> CallResult | None:
    """Decode a tag on each line, as in `BEGIN`, `UPDATE 1`, `COMMIT`."""
    if len(text) > _MAX_TAGS or not text.startswith(_STARTS + _STARTS_OF_DEFINITIONS):
        return None
    kept: list[bool] = []  # whether each statement that was not rolled back changed anything
    committed, was_rolled_back = 0, False
    for line in filter(None, map(str.strip, text.splitlines())):
        if (tag := _TAG().fullmatch(line)) is None:
            return None
        if tag.lastgroup:
            kept.append(tag["rows"] != "0")
        elif line == "ROLLBACK":
            del kept[committed:]
            was_rolled_back = True
        elif line != "SET":
            committed = len(kept)
    if any(kept):
        return DONE
    return by_tool.rollback("ROLLBACK") if was_rolled_back else NO_MATCH if kept else None


def query_ok(text: str, decode: Decode) -> CallResult | None:
    """MySQL counts the rows that changed, so a row that already had the value shows only as matched."""
    if not text.startswith("Query OK") or "ERROR" in text or not (counts := _QUERY_OK().findall(text)):
        return None
    matched = _MATCHED().findall(text)
    if any(map(int, counts + matched)):
        return DONE
    return NO_MATCH if matched else by_tool.ZERO_ROWS
