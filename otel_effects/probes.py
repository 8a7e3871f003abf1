"""Ready reads, and the expectations that are not a mapping of fields. Any function can be a read too."""

from otel_effects._instrument.probing.compare import ABSENT, ExactlyOne
from otel_effects._instrument.probing.reads import file, http, sql

__all__ = ["ABSENT", "ExactlyOne", "file", "http", "sql"]
