"""Accepts requests from either receiver, and judges their turns. It has no sockets, and one thread uses it."""

import time
import zlib
from collections.abc import Callable

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import printable
from otel_effects._export.reporter import Reporter
from otel_effects._instrument.probing.pool import pool
from otel_effects._join import FlushMode, JoinPolicy
from otel_effects._otlp import OtlpError
from otel_effects._pipeline.engine import Engine
from otel_effects._prober import Prober
from otel_effects._prober.configured import ConfiguredProbes
from otel_effects._server.batch import Batch
from otel_effects._server.links import SpanFilter
from otel_effects._server.logs import LogDecoder
from otel_effects._server.refusals import RefusalLog, RefusedError

_TURNS_PER_STEP = 200
_TURNS_PER_FLUSH = 5_000
_FLUSH_SECONDS = 10.0
_SINK_SECONDS = 0.02
# An SDK exports every 5 s, so the span of a write that came before a probe's read can take that long to show.
_MIN_HOLD = 6.0
_PROBE_SECONDS = 3.0
# How long a full server goes on refusing one request. An SDK gives up after 10 s, or about five attempts.
_MAX_DELAY_SECONDS = 3.0
_MAX_DELAYED_REQUESTS = 10_000
_FULL = "too many turns are open; send this again shortly"


class Service:
    def __init__(
        self,
        settings: Settings,
        policy: JoinPolicy,
        reporter: Reporter,
        probes: ConfiguredProbes | None = None,
        *,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.is_closed = False
        self._reporter = reporter
        self._clock, self._probes = clock, probes
        self._longest_wait = policy.timeouts.grace + policy.timeouts.parent
        prober = (
            Prober(probes, reporter.notice, reporter.dropped, hold=max(settings.settle, _MIN_HOLD), in_process=False)
            if probes
            else None
        )
        self._engine = Engine(settings, reporter.dropped, policy, prober)
        self._join = self._engine.join
        self._filter = SpanFilter(self._join, reporter.dropped, settings.keep)
        self.refusals = RefusalLog(reporter, self._join.note_loss_in_open_turns)
        # When each delayed request first came, by its checksum.
        self._delayed: BoundedMap[int, float] = BoundedMap(_MAX_DELAYED_REQUESTS)

    def check_open(self) -> None:
        if self.is_closed:
            raise RefusedError("stopping", "the server is shutting down; send this again")

    def accept(self, body: bytes | bytearray, encoding: type[Batch]) -> ExportTraceServiceResponse:
        """Take a request's good spans, or raise `RefusedError`.

        A full server takes the spans of the traces that it holds, since only those let it finish turns, and asks for
        the request again if it has others. The join ignores the spans that then come twice.
        """
        self.check_open()
        now, add = self._clock(), self._engine.add
        delays_new_turns, has_delayed = self._join.is_full and self._may_delay(body, now), False
        response = ExportTraceServiceResponse()
        rejected, first_rejection = 0, ""
        try:
            for batch in encoding.decode(body):
                if delays_new_turns:
                    has_delayed |= self._remove_new_turns(batch)
                for span in self._filter.spans_to_join(batch):
                    add(span, now)
                if batch.rejected:
                    rejected += len(batch.rejected)
                    first_rejection = first_rejection or printable(batch.rejected[0], 300)
        except OtlpError as error:
            raise RefusedError("bad_body", f"the request is not OTLP traces: {error}") from None
        if has_delayed:
            raise RefusedError("full", _FULL)

        if rejected:
            response.partial_success.rejected_spans = rejected
            response.partial_success.error_message = first_rejection
            self._count_rejected("span", rejected, first_rejection)
        return response

    def accept_logs(self, body: bytes | bytearray, decode: LogDecoder) -> ExportLogsServiceResponse:
        """Take a request's content events, or raise `RefusedError`.

        A full server delays a request with events of new traces. It delays all of it, since an input message that came
        twice would count as two.
        """
        self.check_open()
        now, response = self._clock(), ExportLogsServiceResponse()
        rejected: list[str] = []
        try:
            if self._join.is_full and self._may_delay(body, now):
                span_keys = {event.span_key for event in decode(body, []) if event.span_key}
                if not all(map(self._holds_turn_of, span_keys)):
                    raise RefusedError("full", _FULL)
            for event in decode(body, rejected):
                self._engine.add_log(event, now)
        except OtlpError as error:
            raise RefusedError("bad_body", f"the request is not OTLP logs: {error}") from None
        if rejected:
            response.partial_success.rejected_log_records = len(rejected)
            response.partial_success.error_message = first_rejection = printable(rejected[0], 300)
            self._count_rejected("log record", len(rejected), first_rejection)
        return response

    def _holds_turn_of(self, span_key: int) -> bool:
        # A turn that has ended awaits no parent. It is known by asking about a child of the span, of any key.
        return self._join.has_trace(span_key >> 64) or bool(self._join.needed_of({-1: span_key}))

    def _count_rejected(self, what: str, count: int, why: str) -> None:
        self._reporter.backend.store.drop("invalid_value", None, count)
        self._reporter.notice(f"rejected {what}", f"A {what} was rejected, and its sender was told: {why}")

    def _remove_new_turns(self, batch: Batch) -> bool:
        """Keep only the evidence of traces that the join holds, and return whether there was any other."""
        evidence = batch.evidence
        parents = batch.parents | {span.key: span.parent_key for span in evidence}
        # A turn that has ended awaits no parent, so its late spans are known by having their parent in the join.
        held = {key >> 64 for key in self._join.needed_of(parents)}
        batch.evidence = [span for span in evidence if span.key >> 64 in held or self._join.has_trace(span.key >> 64)]
        return len(batch.evidence) < len(evidence)

    def _may_delay(self, body: bytes | bytearray, now: float) -> bool:
        """Whether the sender will still retry. What it gives up on is lost unseen, but an eviction is counted."""
        checksum = zlib.crc32(body)
        if checksum not in self._delayed:
            self._delayed.put(checksum, now)
        return now - self._delayed[checksum] < _MAX_DELAY_SECONDS

    def step(self) -> bool:
        """Judge some of the turns that are over, and return whether there are more."""
        now = self._clock()
        try:
            self._reporter.report(self._engine.verdicts(now, limit=_TURNS_PER_STEP))
        except Exception as error:  # the server must outlive a fault in one turn
            self._reporter.dropped("internal_error", None, error)
            return False
        self._reporter.backend.store.set_open_turns(self, self._join.waiting)
        self._report_problems(now)
        # A busy loop would starve the sinks' threads. One that hangs fills its queue, and then slows nothing.
        if self._reporter.is_behind:
            time.sleep(_SINK_SECONDS)
        return self._join.has_due(now)

    def _report_problems(self, now: float) -> None:
        # A first turn may be waiting here for its parent, long after it ended.
        self._reporter.report_problems(self._engine.setup.problems(now - self._longest_wait))
        self._reporter.report_state(self._engine.setup.is_matched)

    def close(self) -> None:
        """Refuse all further requests, and judge and report every buffered turn."""
        self.is_closed = True
        now, deadline = self._clock(), time.monotonic() + _FLUSH_SECONDS
        # A part at a time, since a sink's queue holds fewer verdicts than the join does turns.
        for _ in range(self._join.waiting // _TURNS_PER_FLUSH):
            self._reporter.report(self._engine.verdicts(now, FlushMode.FLUSH, _TURNS_PER_FLUSH))
            self._reporter.flush(deadline - time.monotonic())
        self._reporter.report(self._engine.verdicts(now, FlushMode.FLUSH))
        self._reporter.report(self._engine.verdicts(now, FlushMode.FINAL))
        if self._engine.is_waiting:
            pool.flush(_PROBE_SECONDS, True)
        self._reporter.report(self._engine.close(now))
        if self._probes:
            self._probes.close()
        self._reporter.backend.store.set_open_turns(self, 0)
        self._reporter.flush(max(deadline - time.monotonic(), 1))
