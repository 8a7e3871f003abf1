"""Opens the database that a URL names, so that nothing can be written through the connection."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from otel_effects._common import lifecycle

# These take it as the first statement of a transaction. A setting for the session would outlive the read in a pooler.
_READ_ONLY = dict.fromkeys(("postgresql", "mysql", "mariadb", "oracle", "cockroachdb"), "SET TRANSACTION READ ONLY")


def connector(url: str, locate: Callable[[str], Path], timeout: float) -> Callable[[], Any]:
    """A function that gives a DB-API connection. No error shows the URL, which may hold a password."""
    scheme, is_url, rest = url.partition("://")
    if is_url and scheme != "sqlite":
        return _Engine(f"postgresql://{rest}" if scheme == "postgres" else url).connect
    address = locate(rest.removeprefix("/") if is_url else url).as_uri()
    return lambda: sqlite3.connect(f"{address}?mode=ro", timeout, uri=True)


class _Engine:
    def __init__(self, url: str) -> None:
        try:
            import sqlalchemy
        except ImportError:
            raise ValueError("this database needs SQLAlchemy and its driver: install the extra named sql") from None
        try:
            # The probe's own limit bounds the connections.
            self._engine = sqlalchemy.create_engine(url, pool_pre_ping=True, max_overflow=-1)
        except ImportError as error:
            raise ValueError(f"its driver is not installed: pip install {error.name}") from None
        except (sqlalchemy.exc.SQLAlchemyError, ValueError, TypeError):
            raise ValueError(
                "it is no database URL; write it as postgresql+psycopg://user:password@host/name"
            ) from None
        if self._engine.dialect.is_async:
            raise ValueError("its driver is async; name one that is not, such as postgresql+psycopg")
        lifecycle.after_fork(self._leave_connections_to_parent)

    def _leave_connections_to_parent(self) -> None:
        self._engine.dispose(close=False)

    def connect(self) -> Any:
        connection = self._engine.raw_connection()
        try:
            if statement := _READ_ONLY.get(self._engine.dialect.name):
                with closing(connection.cursor()) as cursor:
                    cursor.execute(statement)
        except BaseException:
            connection.close()
            raise
        return connection
