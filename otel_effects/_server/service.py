"""Accepts requests from either receiver, and judges their turns. It has no sockets, and one thread uses it."""

import time
from collections.abc import Callable
from http import HTTPStatus

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from otel_effects._common.settings import Settings
from otel_effects._common.terminal import printable
from otel_effects._export.reporter import Reporter
from otel_effects._join import FlushMode, JoinPolicy
from otel_effects._otlp import OtlpError
from otel_effects._pipeline.engine import Engine
from otel_effects._server.batch import Batch, RefusedError
from otel_effects._server.links import SpanFilter

_TURNS_PER_STEP = 200
_TURNS_PER_FLUSH = 5_000
_FLUSH_SECONDS = 10.0
_SINK_SECONDS = 0.02


class Service:
    def __init__(
        self, settings: Settings, policy: JoinPolicy, reporter: Reporter, *, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.is_closed = False
        self._reporter = reporter
        self._clock = clock
        self._engine = Engine(settings, reporter.dropped, policy)
        self._join = self._engine.join
        self._filter = SpanFilter(self._join, reporter.dropped)

    def check_room(self) -> None:
        """Raise a `RefusedError` that asks for a retry, if the server is full or closed."""
        if self.is_closed:
            raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, "the server is shutting down; send this again")
        if self._join.is_full:
            self._reporter.notice(
                "full", "The server is full, and asks senders to retry. Raise --max-open-turns, or add a replica."
            )
            raise RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, "too many turns are open; send this again shortly")

    def accept(self, body: bytes, decode: Callable[[bytes], Batch]) -> ExportTraceServiceResponse:
        """Take all of a request's good spans, or raise `RefusedError` and take none."""
        self.check_room()
        try:
            batch = decode(body)
        except OtlpError as error:
            raise RefusedError(HTTPStatus.BAD_REQUEST, f"the request is not OTLP traces: {error}") from None
        now, add = self._clock(), self._engine.add
        for span in self._filter.spans_to_join(batch):
            add(span, now)

        response = ExportTraceServiceResponse()
        if batch.rejected:
            response.partial_success.rejected_spans = len(batch.rejected)
            response.partial_success.error_message = first = printable(batch.rejected[0], 300)
            self._reporter.backend.store.drop("invalid_value", None, len(batch.rejected))
            self._reporter.notice("rejected", f"A span was rejected, and its sender was told: {first}")
        return response

    def step(self) -> bool:
        """Judge some of the turns that are over, and return whether there are more."""
        now = self._clock()
        try:
            self._reporter.report(self._engine.verdicts(now, limit=_TURNS_PER_STEP))
        except Exception as error:  # the server must outlive a fault in one turn
            self._reporter.dropped("internal_error", None, error)
            return False
        self._reporter.backend.store.set_open_turns(self, self._join.waiting)
        # A busy loop would starve the sinks' threads. One that hangs fills its queue, and then slows nothing.
        if self._reporter.is_behind:
            time.sleep(_SINK_SECONDS)
        return self._join.has_due(now)

    def close(self) -> None:
        """Refuse all further requests, and judge and report every buffered turn."""
        self.is_closed = True
        now, deadline = self._clock(), time.monotonic() + _FLUSH_SECONDS
        # A part at a time, since a sink's queue holds fewer verdicts than the join does turns.
        for _ in range(self._join.waiting // _TURNS_PER_FLUSH):
            self._reporter.report(self._engine.verdicts(now, FlushMode.FLUSH, _TURNS_PER_FLUSH))
            self._reporter.flush(deadline - time.monotonic())
        self._reporter.report(self._engine.verdicts(now, FlushMode.FLUSH))
        self._reporter.report(self._engine.verdicts(now, FlushMode.FINAL) + self._engine.close())
        self._reporter.backend.store.set_open_turns(self, 0)
        self._reporter.flush(max(deadline - time.monotonic(), 1))
