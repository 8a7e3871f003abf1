"""Joins span records, which come in any order and maybe twice, into whole turns. It has no I/O and no clock.

`buffer` decides when a turn's records are all there, and `assemble` makes a `Turn` of them. Start with `join.py`.
"""

from otel_effects._join.join import Join
from otel_effects._join.policy import FlushMode, JoinPolicy, OpenSpans

__all__ = ["FlushMode", "Join", "JoinPolicy", "OpenSpans"]
