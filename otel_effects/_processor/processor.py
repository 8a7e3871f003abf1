"""`EffectsSpanProcessor`: its span hooks only queue spans, and a worker thread judges them."""

from __future__ import annotations

import atexit
import time
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

from opentelemetry.context import Context
from opentelemetry.metrics import MeterProvider
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor

from otel_effects._common import compat, lifecycle
from otel_effects._common.settings import ClaimReader, Decoder, environment, number_setting
from otel_effects._common.validation import ON_A_THREAD, sync_function
from otel_effects._config import Config, ConfigPath, as_value_errors
from otel_effects._conventions import role_while_open
from otel_effects._export.metrics.backend import Backend
from otel_effects._export.metrics.otel import otel_backend
from otel_effects._export.reporter import Reporter, Sink
from otel_effects._join import FlushMode
from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import TURN_ROLES
from otel_effects._processor.exits import MAX_EXIT_TIMEOUT, abrupt_exits
from otel_effects._processor.log_processor import LogProcessor
from otel_effects._processor.selfcheck import SelfCheck
from otel_effects._processor.worker import Worker

if TYPE_CHECKING:
    from prometheus_client import CollectorRegistry

_EXIT_SECONDS = 5.0
_MAX_FLUSH_SECONDS = 86_400.0
_MAY_END_A_TURN = (*TURN_ROLES, "model")
_ADDED_TWICE = "This provider has two processors, so each turn is counted twice. Add one, or use install()."


class EffectsSpanProcessor(SpanProcessor):
    """Judge every agent turn in this process, and count the verdicts.

    A setting left as None takes its `OTEL_EFFECTS_*` environment variable, or else the file's value, or its default.

    Args:
        config: The path of a YAML file with these settings, probes and a ledger.
        meter_provider: Where metrics go. The default is the global provider, even one that is set later.
        registry: A prometheus-client registry to use in its place.
        metrics_address: `HOST:PORT` at which to serve /metrics, for a process with neither.
        writes: Names or globs of tools that change state. Others are inferred.
        reads: Names or globs of tools that do not.
        critical: Names or globs of writes, such as payments, on which any finding should page.
        on_verdict: A function, or several, to call with each `Verdict`. Each has its own thread and its own copy.
        keep: Attributes to carry with each verdict, from the turn's spans, those above it, or the resource.
        labels: Attributes, such as `service.version`, that are kept and also become metric labels.
        claim_fields: Maps a structured output's fields to the tools whose success they claim.
        claim_reader: Your own function that reads a closing message.
        ask_reader: When it is asked: "always" (the default), in place of the built-in reader; or "if_unread",
            "to_confirm" an accusation, or a list of those two.
        decoders: Maps tool names or globs to functions that read their results.
        plugin_timeout: Seconds that the reader and decoders may take over a turn (10). A reader that is asked after
            the built-in one gets this long again.
        settle: Seconds to wait after a turn for spans that start late (1).
        turn_timeout: Seconds after which an open turn is counted as abandoned (3600).
        pending_timeout: Seconds after which a pending write is counted as never settled (3600). 0 is never.
        max_open_turns: Past this many, the oldest open turn is counted as abandoned (20,000).
        max_bytes: The memory that waiting spans, open turns and undelivered verdicts may take (256,000,000).
        ratio_window: Seconds that the three ratio gauges look back (300).
        exit_timeout: Seconds that SIGTERM or `os._exit` may wait for the last verdicts (2). 0 leaves both alone.
    """

    def __init__(
        self,
        *,
        config: ConfigPath | None = None,
        meter_provider: MeterProvider | None = None,
        registry: CollectorRegistry | None = None,
        metrics_address: str | None = None,
        writes: Iterable[str] | None = None,
        reads: Iterable[str] | None = None,
        critical: Iterable[str] | None = None,
        on_verdict: Sink | Iterable[Sink] | None = None,
        keep: Iterable[str] | None = None,
        labels: Iterable[str] | None = None,
        claim_fields: Mapping[str, str] | None = None,
        claim_reader: ClaimReader | None = None,
        ask_reader: str | Iterable[str] | None = None,
        decoders: Mapping[str, Decoder] | None = None,
        plugin_timeout: float | None = None,
        settle: float | None = None,
        turn_timeout: float | None = None,
        pending_timeout: float | None = None,
        max_open_turns: int | None = None,
        max_bytes: int | None = None,
        ratio_window: float | None = None,
        exit_timeout: float | None = None,
    ) -> None:
        with as_value_errors():
            file = Config(config)
            self._settings = file.settings(
                writes=writes,
                reads=reads,
                critical=critical,
                keep=keep,
                labels=labels,
                claim_fields=claim_fields,
                claim_reader=claim_reader,
                ask_reader=ask_reader,
                decoders=decoders,
                plugin_timeout=plugin_timeout,
                settle=settle,
                turn_timeout=turn_timeout,
                max_open_turns=max_open_turns,
                max_bytes=max_bytes,
                pending_timeout=pending_timeout,
            )
            self._probes = None
            if file.probes:  # few processors have any, so the others do not pay for the import
                from otel_effects._prober.configured import ConfiguredProbes

                self._probes = ConfiguredProbes(file, self._settings)
            ratio_window, exit_timeout = (
                file.value("ratio_window", ratio_window),
                file.value("exit_timeout", exit_timeout),
            )
            if meter_provider is None and registry is None:
                metrics_address = file.value("metrics_address", metrics_address)
            ledger = file.ledger()
        sinks = sinks_of(on_verdict) + ([ledger] if ledger else [])
        window = number_setting("ratio_window", ratio_window, 0.0)
        self._exit_timeout = number_setting("exit_timeout", exit_timeout, 2.0, zero=True)
        if self._exit_timeout > MAX_EXIT_TIMEOUT:
            raise ValueError(f"exit_timeout must be at most {MAX_EXIT_TIMEOUT:g} seconds, not {self._exit_timeout:g}")
        backend = _backend(meter_provider, registry, metrics_address)
        backend.store.window = window or backend.store.window
        self._reporter = Reporter(backend, self._settings, "processor", sinks)
        self._self_check = SelfCheck(self._reporter, self)
        self._is_shut_down = False
        self._log_processor = LogProcessor(self._on_log)
        self._follows_global_logs = False
        for other in list(lifecycle.automatic_processors):
            other.shutdown()
        self._new_worker()
        self._worker.start()
        backend.before_collect(self._catch_up)
        lifecycle.after_fork(self._after_fork)
        lifecycle.critical_tools.add(self._settings.critical.match)
        lifecycle.running_processors.add(self)
        if self._exit_timeout:
            abrupt_exits.prepare()

    @property
    def log_processor(self) -> Any:
        """Add this to a `LoggerProvider` to have content read from log events too. `install()` does that."""
        return self._log_processor

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        try:
            if not self._has_seen_span:
                self._on_first_span(span)
            if not self._is_shut_down:
                self._queue.start(span)
        except Exception as error:
            self._reporter.dropped("internal_error", None, error)

    def on_end(self, span: ReadableSpan) -> None:
        try:
            queued = None if self._is_shut_down else self._queue.end(span)
            if (
                queued
                and self._exit_timeout
                and not abrupt_exits.is_holding
                and role_while_open(queued) in _MAY_END_A_TURN
            ):
                abrupt_exits.hold_sigterm()
        except Exception as error:
            self._reporter.dropped("internal_error", None, error)

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Judge and count every turn whose spans have all ended, and wait for `on_verdict` and the log."""
        return self._flush(timeout_millis / 1000, FlushMode.FLUSH)

    def shutdown(self) -> None:
        """Flush, and count the turns that are still open as abandoned."""
        self._flush(_EXIT_SECONDS, FlushMode.FINAL, close=True)
        self._is_shut_down = True
        if self._probes:
            self._probes.close()
        lifecycle.running_processors.discard(self)
        lifecycle.critical_tools.discard(self._settings.critical.match)
        abrupt_exits.forget(self)

    def _on_log(self, event: LogEvent) -> None:
        if not self._is_shut_down:
            self._queue.add_log(event)

    def _on_first_span(self, span: Span) -> None:
        self._has_seen_span = True
        if self._follows_global_logs:
            read_global_logs(self)
        self._worker.start()
        # Only now, so that a process which traces nothing, such as a pool's child that only computes, ends as it did.
        if self._exit_timeout and not self._is_shut_down:
            abrupt_exits.watch(self, self._exit_timeout)
        if self._self_check.sampler is None:
            self._inspect_provider(span)

    def _inspect_provider(self, span: Span) -> None:
        """Learn the provider's sampler and other processors from its first span."""
        self._self_check.sampler = compat.sampler_of(span) or False
        beside = compat.processors_of_span(span)
        counting = [other for other in beside if isinstance(other, EffectsSpanProcessor) and not other._is_shut_down]
        if sum(other._reporter.backend is self._reporter.backend for other in counting) > 1:
            self._reporter.notice("twice", _ADDED_TWICE)

    def _flush(self, seconds: float, mode: FlushMode, *, close: bool = False) -> bool:
        if self._is_shut_down:
            return True
        deadline = time.monotonic() + min(max(seconds, 0), _MAX_FLUSH_SECONDS)
        try:
            for finish in list(lifecycle.background_work):
                # Half, so that probes that hang leave time to count the rest.
                finish((deadline - time.monotonic()) / 2, mode == FlushMode.FINAL)
            return self._worker.flush(max(deadline - time.monotonic(), 0), mode, close=close)
        except Exception as error:
            self._reporter.dropped("internal_error", None, error)
            return False

    def _flush_last(self, seconds: float) -> None:
        # Other threads go on while a slow sink is awaited, so their turns get a flush of their own.
        if not self._flush(seconds * 0.9, FlushMode.FINAL):
            self._flush(seconds * 0.1, FlushMode.FINAL)

    def _has_unreported_turns(self) -> bool:
        # In the order in which a turn passes through them, so that one on the move is not missed.
        return bool(self._queue.ended) or self._worker.has_ended_turns or self._reporter.has_undelivered

    def _catch_up(self) -> None:
        self._worker.catch_up()

    def _new_worker(self) -> None:
        self._worker = Worker(self._settings, self._reporter, self._self_check, self._probes)
        self._queue = self._worker.queue
        self._has_seen_span = False

    def _after_fork(self) -> None:
        if not self._is_shut_down:
            inherited = self._queue
            # It starts with the first span, since gunicorn lets gevent patch `threading` only after the fork.
            self._new_worker()
            # The parent counts the turns that were open, so the child's copies of them must not count again.
            self._queue.ignore_open_spans_of(inherited)


def sinks_of(on_verdict: Sink | Iterable[Sink] | None) -> list[Sink]:
    is_one = callable(on_verdict) or isinstance(on_verdict, str)
    listed = on_verdict if isinstance(on_verdict, Iterable) and not is_one else [on_verdict]
    return [sync_function("on_verdict", cast(Sink, sink), ON_A_THREAD) for sink in listed if sink is not None]


def note_sampler(processor: EffectsSpanProcessor, sampler: object) -> None:
    """Tell a processor its provider's sampler, which it would otherwise learn from the first span."""
    processor._self_check.sampler = sampler


def read_global_logs(processor: EffectsSpanProcessor) -> None:
    """Add the processor to the global `LoggerProvider`. If there is none yet, it tries again at its first span."""
    add = getattr(compat.logs_api().get_logger_provider(), "add_log_record_processor", None)
    processor._follows_global_logs = add is None
    if add:
        add(processor.log_processor)


def _backend(meter_provider: MeterProvider | None, registry: CollectorRegistry | None, address: str | None) -> Backend:
    if meter_provider is not None and (registry is not None or address):
        raise ValueError("give meter_provider, or registry or metrics_address, and not both: each turn counts once")
    if meter_provider is None and registry is None:
        address = address or environment("metrics_address")
    if registry is None and not address:
        return otel_backend(meter_provider)

    from otel_effects._export.metrics.prometheus import prometheus_backend, served_registry

    return prometheus_backend(served_registry(str(address), registry) if address else registry)  # type: ignore[arg-type]


def _flush_all(mode: FlushMode) -> None:
    for processor in list(lifecycle.running_processors):
        processor._flush(_EXIT_SECONDS, mode)


def _before_exit() -> None:
    _flush_all(FlushMode.FLUSH)
    # Other threads may still be in turns. The last handler registered runs first, once they have ended.
    atexit.register(_at_exit)


def _at_exit() -> None:
    _flush_all(FlushMode.FINAL)
    abrupt_exits.stop()


lifecycle.before_exit(_before_exit)
