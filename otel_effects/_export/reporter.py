"""Hand each verdict to the metrics, the log and the user's sinks (`on_verdict`)."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from otel_effects._common.budget import size_of_turn
from otel_effects._common.lifecycle import after_fork
from otel_effects._common.notices import warn_once
from otel_effects._common.settings import Settings
from otel_effects._export.log import (
    ON_DROP,
    advice_on_opaque,
    advice_on_unread,
    findings_logger,
    unknown_write_logger,
    unsettled_logger,
)
from otel_effects._export.metrics.backend import Backend
from otel_effects._export.pending import PendingWrites
from otel_effects._export.sinks import Delivery, SinkQueue, copy_verdict
from otel_effects._judge.probes import unclear_writes
from otel_effects._model.evidence import Call
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import Drop
from otel_effects._pipeline.setup_check import Problem

Sink = Callable[[Verdict], object]

# The loads of a queue between which its source should slow down. A higher one means a hung sink, and is ignored.
_BACKLOG, _HUNG = 0.25, 0.75
_LINE_BYTES = 1_000


class Reporter:
    """Sends verdicts to the metrics, log and sinks. The log and each sink have a thread and a queue of their own."""

    def __init__(self, backend: Backend, settings: Settings, entry_point: str, sinks: Sequence[Sink] = ()) -> None:
        """`entry_point` is the value of the `door` label: `processor` or `server`."""
        self.backend = backend
        self._entry_point = entry_point
        self._sinks = sinks
        self._labels = settings.labels
        self._bytes_each = settings.budget.verdicts // (1 + len(sinks))
        self._noticed: set[object] = set()
        for tool in sorted(settings.critical.exact) + sorted(settings.writes.exact):
            if not set(tool) & set("*?["):
                backend.store.declared[tool] = settings.critical.match(tool)
        self._pending_timeout, self._probed = settings.pending_timeout, settings.probed
        self._reset()
        after_fork(self._reset)

    def _reset(self) -> None:
        self._pending = PendingWrites(self._pending_timeout)
        self.open_queues()

    def open_queues(self) -> None:
        self._log = SinkQueue(self._bytes_each, self._lost)
        self._sink_queues = [SinkQueue(self._bytes_each, self._lost) for _ in self._sinks]

    @property
    def is_behind(self) -> bool:
        """Whether the sinks' backlog should slow the source."""
        return any(_BACKLOG < queue.load < _HUNG for queue in (self._log, *self._sink_queues))

    @property
    def has_undelivered(self) -> bool:
        return any(queue.load for queue in (self._log, *self._sink_queues))

    def report(self, verdicts: Sequence[Verdict]) -> None:
        if not verdicts:
            return
        if durations := self.backend.store.add(verdicts, self._entry_point, self._labels):
            self.backend.record_probe_durations(durations)
        lines, now = [], time.monotonic()
        for verdict in verdicts:
            if forgotten := self._pending.note(verdict, now):
                self.dropped("pending", verdict.turn.service, None, forgotten)
            if verdict.findings:
                lines.append(Delivery(findings_logger(verdict), _LINE_BYTES * len(verdict.findings)))
            if unclear := unclear_writes(verdict.turn.calls):
                lines += self._unclear_lines(verdict, unclear)
            if verdict.basis is None and verdict.turn.is_turn and verdict.turn.end == "completed":
                self._advise(verdict)
            elif "opaque_tool" in verdict.reasons and "opaque_tool" not in self._noticed:
                self._advise_on_opaque(verdict)
        if lines:
            self._log.put(lines, may_wait=True)
        sizes = [size_of_turn(verdict.turn) for verdict in verdicts] if self._sinks else []
        for sink, queue in zip(self._sinks, self._sink_queues, strict=True):
            calls = [partial(_call_with_copy, sink, verdict) for verdict in verdicts]
            queue.put(list(map(Delivery, calls, sizes)), may_wait=True)

    def dropped(self, reason: Drop, service: str | None, error: BaseException | None = None, amount: int = 1) -> None:
        self.backend.store.drop(reason, service, amount)
        if reason in ON_DROP:
            self.notice(reason, f"{ON_DROP[reason]} agent_effects_dropped_total counts this as {reason}.", error)

    def report_state(self, is_matched: Callable[[str], bool]) -> None:
        """Count each pending write whose time has run out, and show which configured probes a tool has matched."""
        for turn, call, _ in self._pending.overdue(time.monotonic()):
            self.backend.store.count_unsettled(turn, call, self._labels)
            self._log.put([Delivery(unsettled_logger(turn, call), _LINE_BYTES)])
        if self._probed:
            self.backend.store.set_configured_probes({probe: is_matched(probe[0]) for probe in self._probed.items()})

    def report_problems(self, problems: Sequence[Problem]) -> None:
        """Show the set-up's present problems in the metrics, and log each once."""
        self.backend.store.set_problems(self, [(problem.service, problem.kind) for problem in problems])
        for kind, _, topic, message in problems:
            self.notice(f"{kind} {topic}", f"{message} agent_effects_setup_problems counts this as {kind}.")

    def notice(self, topic: str, message: str, error: BaseException | None = None) -> None:
        """Log a warning once for each topic, from the log's thread."""
        if topic not in self._noticed:
            self._noticed.add(topic)
            self._log.put([Delivery(partial(warn_once, topic, message, error), _LINE_BYTES)])

    def flush(self, seconds: float) -> bool:
        """Wait for the queues to empty, and for the `flush()` of each sink that has one, on that sink's thread."""
        deadline = time.monotonic() + seconds
        for sink, queue in zip(self._sinks, self._sink_queues, strict=True):
            if callable(flush := getattr(sink, "flush", None)) and queue.load < 1:
                queue.put([Delivery(flush, _LINE_BYTES)])
        emptied = [queue.flush(deadline - time.monotonic()) for queue in self._sink_queues]
        emptied.append(self._log.flush(deadline - time.monotonic()))
        self.backend.push()
        return all(emptied)

    def _unclear_lines(self, verdict: Verdict, calls: list[Call]) -> list[Delivery]:
        """A tool that never returns anything is unclear at every call, so only one that has answered gets a warning."""
        turn, in_findings, store = verdict.turn, [finding.call for finding in verdict.findings], self.backend.store
        return [
            Delivery(unknown_write_logger(turn, call, warns=store.has_reported_done(call.tool)), _LINE_BYTES)
            for call in calls
            if call not in in_findings
        ]

    def _advise(self, verdict: Verdict) -> None:
        reason = verdict.reasons[0]
        topic = f"{reason} {verdict.turn.conventions}" if reason == "no_content" else reason
        if topic not in self._noticed and (advice := advice_on_unread(verdict.turn, reason)):
            self.notice(topic, advice)

    def _advise_on_opaque(self, verdict: Verdict) -> None:
        if advice := advice_on_opaque(verdict.turn):
            self.notice("opaque_tool", advice)

    def _lost(self, amount: int, error: BaseException | None) -> None:
        self.dropped("sink", None, error, amount)


def _call_with_copy(sink: Sink, verdict: Verdict) -> None:
    sink(copy_verdict(verdict))
