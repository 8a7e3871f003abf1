"""Joins span records, which may arrive in any order or twice, into whole turns. The join has no I/O and no clock.

`buffer` decides when a turn's records are all there, and `assemble` makes a `Turn` of them. Start with `join.py`.
"""

from otel_effects._join.join import Join
from otel_effects._join.policy import FlushMode, JoinPolicy, OpenSpans

__all__ = ["FlushMode", "Join", "JoinPolicy", "OpenSpans"]
