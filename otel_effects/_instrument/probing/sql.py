"""A read over DB-API whose SQL no argument can change."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from otel_effects._common import validation
from otel_effects._instrument.probing.binding import BlindError, taking

MAX_ROWS = 1000

_QUERY = re.compile(r"[\s(]*(?:select|with)\b", re.IGNORECASE)
_LITERAL = re.compile(r"'[^']*'|\"[^\"]*\"|--[^\n]*|/\*.*?\*/", re.DOTALL)
_NAMED = re.compile(r"(?<![:\w]):([A-Za-z_]\w*)|%\(([A-Za-z_]\w*)\)s")


def sql(connect: Callable[[], Any], query: str, *parameters: str) -> Callable[..., Any]:
    """A read that runs one SELECT and returns its rows as dicts. Values go to the driver as bound parameters.

    `:name` and `%(name)s` name the tool's arguments or `resource_id`. For `?` and `%s`, list the names in order.
    `connect` opens a connection for each read, so that the probe sees only what was committed.
    """
    if not callable(connect) or hasattr(connect, "cursor"):
        raise TypeError("connect must be a function that opens a connection: the writer's own sees uncommitted rows")
    validation.sync_function("connect", connect, "for an async driver, write the read as an async function")
    bare = _LITERAL.sub(" ", validation.name("query", query))
    if not _QUERY.match(bare) or ";" in bare.rstrip("; \t\r\n"):
        raise ValueError(f"query must be one SELECT, not {query!r}")
    if "{" in bare:
        raise ValueError("query is never formatted: use the driver's placeholders, such as :id or %(id)s")
    names = [validation.name("each parameter", name) for name in parameters]
    if not names and ("?" in bare or "%s" in bare) and not _NAMED.search(bare):
        raise ValueError('query has positional placeholders, so list their names after it: sql(connect, query, "id")')
    names = names or [colon or percent for colon, percent in _NAMED.findall(bare)]

    def read(**values: Any) -> list[dict[str, Any]]:
        plain = {name: value.value if isinstance(value, enum.Enum) else value for name, value in values.items()}
        # Closing without a commit rolls back, whatever the query did.
        with closing(connect()) as connection, closing(connection.cursor()) as cursor:
            cursor.execute(query, [plain[name] for name in names] if parameters else plain or ())
            columns = [column[0] for column in cursor.description]
            rows = cursor.fetchmany(MAX_ROWS + 1)
        if len(rows) > MAX_ROWS:
            raise BlindError("unreadable", f"the query gave over {MAX_ROWS} rows")
        return [dict(row if isinstance(row, Mapping) else zip(columns, row, strict=True)) for row in rows]

    return taking(names, read)
