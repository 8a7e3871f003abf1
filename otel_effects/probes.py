"""Ready-made reads (`file`, `http`, `sql`) and special values for `expect`. Any function can be a read too."""

from otel_effects._instrument.probing.compare import ABSENT, ExactlyOne
from otel_effects._instrument.probing.reads import file, http, sql

__all__ = ["ABSENT", "ExactlyOne", "file", "http", "sql"]
