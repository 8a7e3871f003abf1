"""Reads spans, joins them and judges the turns, for the processor, the server and files alike."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from otel_effects._common.budget import size_of
from otel_effects._common.settings import Settings
from otel_effects._conventions import read_span
from otel_effects._conventions.history import UNREADABLE, HistoryReader
from otel_effects._conventions.log_events import LogReader
from otel_effects._conventions.unrecognised import is_unrecognised
from otel_effects._join import FlushMode, Join, JoinPolicy
from otel_effects._model.evidence import Turn
from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import (
    PROBE_TRACE_BITS,
    PROBE_TRACES,
    Attributes,
    Span,
    SpanRecord,
    blank_record,
    service_of,
)
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import ClaimBasis, Dropped
from otel_effects._pipeline.decide import decide
from otel_effects._pipeline.plugins import Answered, Plugins, accuses
from otel_effects._pipeline.setup_check import SetupCheck


class TurnProber(Protocol):
    """Runs the configuration file's probes. `Prober` implements it, and documents the members."""

    def __len__(self) -> int: ...
    def note(
        self, record: SpanRecord, resource: Attributes, now: float, kept_at: Callable[[SpanRecord], Mapping[str, Any]]
    ) -> None: ...
    def takes(self, turn: Turn, basis: ClaimBasis) -> bool: ...
    def begin_flush(self) -> None: ...
    @property
    def is_flushing(self) -> bool: ...
    def finished(self, now: float) -> list[tuple[Turn, ClaimBasis]]: ...
    def close(self) -> None: ...


class Engine:
    """The pipeline from spans to verdicts: `add` takes spans, and `verdicts` judges turns. Not thread-safe."""

    def __init__(
        self, settings: Settings, dropped: Dropped, policy: JoinPolicy, prober: TurnProber | None = None
    ) -> None:
        self._prober = prober
        self._settings = settings
        self._dropped = dropped
        self._histories = HistoryReader(settings.budget.histories)
        self._logs = LogReader(self._histories, settings.budget.logs)
        self.setup = SetupCheck(settings)
        self.join = Join(settings, dropped, policy)
        self.plugins = Plugins(settings, dropped) if settings.claim_reader or settings.decoders else None

    @property
    def is_waiting(self) -> bool:
        """Whether a turn that has left the join waits for a plug-in or a probe."""
        return bool(self.plugins or self._prober)

    @property
    def is_flushing(self) -> bool:
        """Whether the last flush has still to wait for one of those."""
        return bool(self.plugins or (self._prober and self._prober.is_flushing))

    def add(self, span: Span, now: float) -> None:
        """Read a span and add it to the join. `now` is in monotonic seconds."""
        if span.key >> 64 + PROBE_TRACE_BITS == PROBE_TRACES:
            return
        try:
            record = read_span(span, self._histories)
        except Exception as error:
            # The span still links others, and its turn is marked as missing evidence.
            self._dropped("internal_error", span.service, error)
            record = blank_record(span)
            record.truncated = True
        if record.role == "plain" and not (record.tagged_turn or record.effect or record.probe):
            record.unrecognised |= is_unrecognised(span)
        if record.has_cut_read and record.tool_call:
            record.truncated |= bool(self._settings.writes.match(record.tool_call.name))
        if span.lost_content_at:
            if record.role == "model" and record.reply and record.reply.requested_calls:
                record.history = UNREADABLE  # and no more is lost, since the next model span repeats it
            else:
                self.join.note_loss(span.key >> 64, span.lost_content_at)
        self._add_record(record, span.resource, span.attributes, now)

    def _add_record(self, record: SpanRecord, resource: Attributes, attributes: Attributes, now: float) -> None:
        if self._settings.keep:
            known = {**resource, **attributes}
            record.kept = {key: known[key] for key in self._settings.keep if key in known}
            record.size_bytes += size_of([record.kept])
        self.setup.note_span(record, now)
        if self._prober is not None:
            try:
                self._prober.note(record, resource, now, self.join.kept_at)
            except Exception as error:  # the write is probed with its turn
                self._dropped("internal_error", record.service, error)
        self.join.add(record, now)

    def add_log(self, event: LogEvent, now: float) -> None:
        """Take a log record for which `is_content_event` holds. It may come before its span, or after."""
        try:
            record = self._logs.read(event)
        except Exception as error:
            self._dropped("internal_error", service_of(event.resource), error)
            self.join.note_loss(event.span_key >> 64, event.time)
            return
        if record:
            self._add_record(record, event.resource, {}, now)

    def verdicts(self, now: float, mode: FlushMode = FlushMode.NONE, limit: int | None = None) -> list[Verdict]:
        """Return verdicts on the finished turns. A turn that waits for a plug-in or a probe is left for later."""
        turns = self.join.release(now, mode, limit)
        verdicts: list[Verdict] = []
        for turn in turns:
            self._histories.forget(turn.trace_id)
            self.setup.note_turn(turn, now)
            if self.plugins is None or not self.plugins.takes(turn):
                self._probe_or_judge(Answered(turn, "structured", None), verdicts)
        if self._prober is not None and mode >= FlushMode.FLUSH:
            self._prober.begin_flush()
        self._collect(now, verdicts)
        return verdicts

    def close(self, now: float) -> list[Verdict]:
        """Judge the turns that still wait for plug-ins or probes, without their answers."""
        verdicts: list[Verdict] = []
        for stage in self.plugins, self._prober:
            if stage is not None:
                stage.close()
        # A turn may go on from its decoders to its probes, and then to the claim reader.
        while self.is_waiting:
            self._collect(now, verdicts)
        return verdicts

    def _collect(self, now: float, verdicts: list[Verdict]) -> None:
        for answered in self.plugins.finished() if self.plugins else ():
            self._probe_or_judge(answered, verdicts)
        for turn, basis in self._prober.finished(now) if self._prober is not None else ():
            self._judge(turn, basis, None, verdicts)

    def _probe_or_judge(self, answered: Answered, verdicts: list[Verdict]) -> None:
        turn, basis, first = answered
        try:
            if first is None and self._prober is not None and self._prober.takes(turn, basis):
                return
        except Exception as error:
            self._dropped("internal_error", turn.service, error)
        self._judge(turn, basis, first, verdicts)

    def _judge(self, turn: Turn, basis: ClaimBasis, first: Verdict | None, verdicts: list[Verdict]) -> None:
        try:
            verdict = decide(turn, self._settings, basis)
            if verdict.diverged and _has_phantom(verdict) and self.join.may_own_orphan_write(turn):
                turn.wholeness = "unproven"
                verdict = decide(turn, self._settings, basis)
            if first is not None:
                verdicts.append(first if accuses(first) and accuses(verdict) else verdict)
            elif self.plugins is None or not self.plugins.reviews(verdict):
                verdicts.append(verdict)
        except Exception as error:
            # The turn is still counted, as one that could not be read.
            self._dropped("internal_error", turn.service, error)
            turn.calls, turn.stated, turn.message, turn.unread = (), None, None, "internal_error"
            verdicts.append(decide(turn, self._settings))


def _has_phantom(verdict: Verdict) -> bool:
    return any(finding.kind == "phantom_claim" for finding in verdict.findings)
