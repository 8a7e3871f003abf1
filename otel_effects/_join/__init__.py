"""Join: records in, in any order and more than once; whole turns out. Bounded, with no I/O and no clock of its own."""

from otel_effects._join.join import Join
from otel_effects._join.policy import FlushMode, OpenSpans, Timeouts

__all__ = ["FlushMode", "Join", "OpenSpans", "Timeouts"]
