"""Runs a user's claim reader and decoders on their own threads, so that a hung plug-in delays no other turn."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import Any, NamedTuple, cast

from otel_effects._classify.results.reports import UNRECOGNISED
from otel_effects._common.budget import size_of_turn
from otel_effects._common.settings import ClosingMessage, Decoder, Settings
from otel_effects._model.evidence import Call, CallResult, StructuredClaim, Turn
from otel_effects._model.verdict import Verdict
from otel_effects._model.vocabulary import CLAIM_STATUSES, DIVERGENCE, REASONS, STATUSES, ClaimBasis, Dropped, Status

_MAX_THREADS = 8
_MAX_QUEUED = 1_000


class Answered(NamedTuple):
    turn: Turn
    basis: ClaimBasis
    # The built-in reader's verdict, if the claim reader was asked because of it.
    first: Verdict | None


def accuses(verdict: Verdict) -> bool:
    """Whether a finding rests on what the message claims. A claim reader gives no values, so it cannot check those."""
    return any(finding.kind in DIVERGENCE and finding.kind != "misstated_value" for finding in verdict.findings)


class _PluginJob:
    def __init__(
        self,
        turn: Turn,
        decodings: list[tuple[Call, Decoder]],
        reads_claim: bool,
        first: Verdict | None,
        deadline: float,
    ) -> None:
        self.turn = turn
        self.first = first
        self.decodings = decodings
        self.reads_claim = reads_claim
        self.deadline = deadline
        self.size_bytes = size_of_turn(turn)
        # A plug-in's thread writes only these, so a late answer cannot change a turn that has been judged.
        self.reports: dict[Call, CallResult | None] = {}
        self.stated: StructuredClaim | None = None
        self.error: BaseException | None = None
        self.done = threading.Event()
        # A thread has run it, or skipped it as overdue.
        self.is_finished = False


class Plugins:
    """A bounded thread pool for plug-ins. One thread submits turns with `takes` and collects them with `finished`."""

    def __init__(self, settings: Settings, dropped: Dropped) -> None:
        self._settings = settings
        self._dropped = dropped
        self._jobs: deque[_PluginJob] = deque()
        self._refused: list[_PluginJob] = []
        self._queue: SimpleQueue[_PluginJob | None] = SimpleQueue()
        self._threads = 0
        # The jobs that no thread has finished with. One that timed out stays here until a thread is free.
        self._unfinished: set[_PluginJob] = set()
        self._size_bytes = 0
        self._is_closed = False

    def __len__(self) -> int:
        return len(self._jobs) + len(self._refused)

    def takes(self, turn: Turn) -> bool:
        """Submit the turn if a decoder or the claim reader applies to it, and return whether any applies."""
        decodings = [(call, decoder) for call in turn.calls if (decoder := self._decoder_of(call))]
        reads_claim = "always" in self._settings.ask_reader and turn.stated is None and turn.message is not None
        if decodings or reads_claim:
            self._submit(turn, decodings, reads_claim, None)
        return bool(decodings or reads_claim)

    def reviews(self, verdict: Verdict) -> bool:
        """Submit a turn that the built-in reader has read if the claim reader is to read it too, and return whether."""
        turn, when = verdict.turn, self._settings.ask_reader
        if turn.stated is not None or turn.message is None:
            return False
        is_asked = "if_unread" in when if verdict.verdict == "unread" else "to_confirm" in when and accuses(verdict)
        if is_asked:
            # A copy, since the first verdict stands if it is confirmed.
            self._submit(replace(turn, unread=None, rules=(), read_backs=None), [], True, verdict)
        return is_asked

    def _submit(
        self, turn: Turn, decodings: list[tuple[Call, Decoder]], reads_claim: bool, first: Verdict | None
    ) -> None:
        job = _PluginJob(turn, decodings, reads_claim, first, time.monotonic() + self._settings.plugin_timeout)
        if self._is_full:
            self._free_room()
        if self._is_full or self._is_closed:
            self._refused.append(job)
            return
        self._jobs.append(job)
        self._unfinished.add(job)
        self._size_bytes += job.size_bytes
        self._queue.put(job)
        if self._threads < min(_MAX_THREADS, len(self._unfinished)):
            with suppress(RuntimeError):  # as at exit. Another thread takes the job, or it times out
                threading.Thread(target=self._work, name="otel-effects-plugin", daemon=True).start()
                self._threads += 1

    @property
    def _is_full(self) -> bool:
        return len(self._unfinished) >= _MAX_QUEUED or self._size_bytes >= self._settings.budget.plugins

    def _free_room(self) -> None:
        for job in [job for job in self._unfinished if job.is_finished]:
            self._unfinished.remove(job)
            self._size_bytes -= job.size_bytes

    def _is_overdue(self, job: _PluginJob) -> bool:
        return self._is_closed or job.deadline <= time.monotonic()

    def finished(self) -> list[Answered]:
        """Remove and return each turn whose plug-ins have answered or timed out."""
        self._free_room()
        over, self._refused = self._refused, []
        for _ in range(len(self._jobs)):
            job = self._jobs.popleft()
            (over if job.done.is_set() or self._is_overdue(job) else self._jobs).append(job)
        return [Answered(self._applied(job), "prose" if job.reads_claim else "structured", job.first) for job in over]

    def close(self) -> None:
        """Call no more plug-ins. From now on, `finished` returns every turn, answered or not."""
        self._is_closed = True
        for _ in range(self._threads):
            self._queue.put(None)
        self._threads = 0

    def _decoder_of(self, call: Call) -> Decoder | None:
        is_captured = call.result is not None and call.report.reason != "not_captured"
        if (call.purpose == "read" and not call.steps) or call.why == "tagged" or not is_captured:
            return None
        return next((decoder for names, decoder in self._settings.decoders if names.match(call.tool)), None)

    def _applied(self, job: _PluginJob) -> Turn:
        """Apply the plug-ins' answers to the job's turn, and return the turn. A missing answer counts as unknown."""
        turn = job.turn
        if job.error or not job.done.is_set():
            self._dropped("plugin", turn.service, job.error)
        for call, _ in job.decodings:
            if report := job.reports.get(call, UNRECOGNISED):
                call.report, call.steps, call.is_from_result = report, (), False
                if report is not UNRECOGNISED:
                    call.purpose = "write"
        if job.reads_claim:
            turn.stated = job.stated
            if turn.stated is None:
                turn.message, turn.unread = None, "reader"
        return turn

    def _work(self) -> None:
        while job := self._queue.get():
            is_done = self._run(job)
            job.is_finished = True
            if is_done:
                job.done.set()

    def _run(self, job: _PluginJob) -> bool:
        """Call the job's plug-ins. Return False if one was skipped, since its answer would have come too late."""
        for call, decoder in job.decodings:
            if self._is_overdue(job):
                return False
            try:
                job.reports[call] = _as_result(decoder(call.result or ""))
            except BaseException as error:
                job.error = error
        if job.reads_claim and self._settings.claim_reader:
            # Before the check, since an overdue turn loses its message.
            message = _closing_message(job.turn)
            if self._is_overdue(job):
                return False
            try:
                job.stated = _as_claim(self._settings.claim_reader(message))
            except BaseException as error:
                job.error = error
        return True


def _closing_message(turn: Turn) -> ClosingMessage:
    def wrote(calls: Iterable[Call]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(call.tool for call in calls if call.purpose == "write" and not call.harness))

    return ClosingMessage(turn.message or "", turn.request, wrote(turn.calls), wrote(turn.earlier))


def _as_result(answer: Any) -> CallResult | None:
    if answer is None:
        return None
    status = answer if isinstance(answer, str) else getattr(answer, "status", None)
    if status not in STATUSES:
        raise ValueError(f"a decoder must return one of {STATUSES}, an Envelope or None, not {type(answer).__name__}")
    reason, error, resource = (getattr(answer, field, None) for field in ("reason", "error", "resource_id"))
    return CallResult(
        cast(Status, status),
        reason if reason in REASONS else "error" if status == "not_done" else None,
        None if error is None else str(error),
        None if resource is None else str(resource),
    )


def _as_claim(answer: Any) -> StructuredClaim | None:
    if answer is None:
        return None
    if isinstance(answer, str) and answer in CLAIM_STATUSES:
        return StructuredClaim(answer)
    if isinstance(answer, Mapping) and all(status in STATUSES for status in answer.values()):
        # A tool in both lists is taken as `unknown`.
        done = tuple(str(tool) for tool, status in answer.items() if status != "not_done")
        return StructuredClaim(None, done, tuple(str(tool) for tool, status in answer.items() if status != "done"))
    raise ValueError(f"a claim reader must return one of {CLAIM_STATUSES}, a mapping from tools to those, or None")
