"""Decides which writes are read, and starts one run for each, however many spans describe it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Hashable

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._instrument.probing.compare import MISSING
from otel_effects._instrument.probing.pool import pool
from otel_effects._model.vocabulary import NEVER_RAN
from otel_effects._prober.call_values import CallValues
from otel_effects._prober.configured import ConfiguredProbe
from otel_effects._prober.run import ConfiguredRun
from otel_effects._prober.span_writes import EndedWrite

# A second span of one call ends within this many nanoseconds of the first.
_SAME_CALL = 50_000_000
_MAX_NEW_IDS = 20_000
_SECRET = os.urandom(16)


class Runs:
    def __init__(self, max_bytes: int) -> None:
        self.is_closed = False
        self._max_bytes = max_bytes
        # Runs that began at a span's end, so that the same write in its assembled turn finds them.
        self._started: BoundedMap[Hashable, ConfiguredRun] = BoundedMap(max_bytes, weigh=lambda run: run.size_bytes)
        self._in_pool: list[ConfiguredRun] = []
        self._pool_bytes = 0
        # The trace of the call that returned each new id, by the hash of its tool and that id.
        self._creators: BoundedMap[int, int] = BoundedMap(_MAX_NEW_IDS)

    def start(self, probe: ConfiguredProbe, write: EndedWrite, sample_rate: float) -> ConfiguredRun | None:
        """The write's run, started now if it has none. None if sampling skips it, or there is nothing to read."""
        call, values, trace_id = write.call, write.values, write.trace_id
        if values.adds and values.new_id is not MISSING:
            self._creators.put(hash((call.tool, str(values.new_id))), trace_id)
        if _draw(trace_id) >= sample_rate or not _is_worth_reading(probe, values):
            return None
        record = hash(str([values.get(name) for name in ("resource_id", *probe.kept_names)]))
        same = values.call_key, values.report.status, values.report.reason, record
        # The model calls of a loop may each have a trace of their own.
        keys = [(same, trace_id), (same, call.call_id or trace_id)]
        for run in filter(None, map(self._started.get, keys)):
            if run.end >= (call.end or write.end) - _SAME_CALL:
                return run
        creators, tool = self._creators, call.tool
        run = ConfiguredRun(
            probe, values, write.start, write.end, lambda id: creators.get(hash((tool, id)), trace_id) != trace_id
        )
        self._started.put(keys[1], run)
        self._submit(run)
        return run

    def _submit(self, run: ConfiguredRun) -> None:
        if self._pool_bytes + run.size_bytes > self._max_bytes:
            self._in_pool = [each for each in self._in_pool if each.checked is None]
            self._pool_bytes = sum(each.size_bytes for each in self._in_pool)
        if self.is_closed:
            run.give_up("shutdown", "the process stopped first")
        elif self._in_pool and self._pool_bytes + run.size_bytes > self._max_bytes:
            run.give_up("overflow", "too many reads were waiting")
        else:
            self._in_pool.append(run)
            self._pool_bytes += run.size_bytes
            pool.submit(run)


def _draw(trace_id: int) -> float:
    """One draw decides all of a turn's probes. It is hashed, so that it is independent of a trace sampler's."""
    digest = hashlib.blake2s(trace_id.to_bytes(16, "big"), key=_SECRET, digest_size=6).digest()
    return int.from_bytes(digest, "big") / 2**48


def _is_worth_reading(probe: ConfiguredProbe, values: CallValues) -> bool:
    """False for a call that never ran, and for a refused one with no id: nothing is wrong with its probe."""
    if values.report.status != "not_done":
        return True
    has_target = all(values.get(name) is not MISSING for name in probe.spec.read.names)
    return has_target and values.report.reason not in NEVER_RAN
