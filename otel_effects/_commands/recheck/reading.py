"""Reads the record of each failed write as it is now, and compares it with what the write intended."""

from __future__ import annotations

import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from otel_effects._commands.recheck.later import LaterWrites
from otel_effects._commands.recheck.writes import Write
from otel_effects._commands.shared.probe_reads import compared, read_now, targets_of, wanted_text
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._common.settings import Settings
from otel_effects._common.terminal import moment
from otel_effects._config import Config
from otel_effects._config.placeholders import is_from_result
from otel_effects._export.ledger.content import arguments_of
from otel_effects._instrument.probing.compare import MISSING, NOT_FOUND, field_of, is_absent
from otel_effects._instrument.probing.spec import BlindError
from otel_effects._instrument.tool_spec import probe_name_for
from otel_effects._join.policy import CLOCK_SKEW
from otel_effects._model.evidence import CallResult
from otel_effects._prober import record_times
from otel_effects._prober.advice import ADVICE
from otel_effects._prober.call_values import CallValues, Scope
from otel_effects._prober.check import Checked
from otel_effects._prober.configured import ConfiguredProbe, ConfiguredProbes
from otel_effects._prober.expectations import wanted_value
from otel_effects._prober.kept_attributes import kept_throughout
from otel_effects._prober.run import ConfiguredRun

State = Literal["wrong", "unknown", "right", "replaced"]

_MAX_NEW_IDS = 200_000
_MAX_THREADS = 8
_MAX_KNOWN_GOOD = 5
# A system that fails this many reads in a row is left alone, as it may be the incident's cause.
_MAX_FAILURES = 16
_SYSTEM_FAILURES = ("timeout", "read_failed", "forbidden", "rate_limited", "server_error")
_REPEATED_BY_ANOTHER = "it is missing, but the same call was made later in another conversation, perhaps to repeat it"
_ALL_404 = BlindError("never_seen", "every read is a 404, even of records that were written")


class Result(NamedTuple):
    write: Write
    state: State
    # The values by which the record was looked up.
    record: Mapping[str, Any]
    detail: str = ""
    # The fields that are still wrong.
    fields: Sequence[str] = ()
    replaced_by: Sequence[Write] = ()


class Rechecker:
    """Give `note` every write, and then `results` the failed ones."""

    def __init__(self, config: Config, settings: Settings) -> None:
        self._config, self._settings = config, settings
        self._probes: dict[str, ConfiguredProbes] = {}
        self.later = LaterWrites(settings.labels)
        # The new records that a write is known to have made, which cannot stand for another write too.
        self._made: BoundedMap[tuple[str, str], None] = BoundedMap(_MAX_NEW_IDS)
        # By system, its latest writes that went through. Their records show whether a 404 means anything.
        self._known_good = defaultdict[Hashable, deque[ConfiguredRun]](lambda: deque(maxlen=_MAX_KNOWN_GOOD))
        self._has_answered: set[Hashable] = set()
        self._failures: Counter[Hashable] = Counter()

    def close(self) -> None:
        for probes in self._probes.values():
            probes.close()

    def note(self, write: Write) -> None:
        run = self._run_of(write)
        if run is None:
            return
        if run.values.adds and not write.failure and run.values.new_id is not MISSING:
            self._made.put((write.call.tool, str(run.values.new_id)), None)
        if not (write.failure or run.values.profile.undoes or run.probe.spec.expect == "absent"):
            self._known_good[run.probe.system].append(run)
        self.later.note(write, run)

    def results(self, failed: Sequence[Write]) -> list[Result]:
        """A later write that takes the place of a failed one is read too, unless a probe has confirmed it."""
        results, writes, seen = [], failed, {write.call for write in failed}
        while writes:
            found = list(self._results(writes))
            results += found if writes is failed else [each for each in found if each.state in ("wrong", "unknown")]
            later = {each.call: each for result in found for each in result.replaced_by if each.call not in seen}
            seen.update(later)
            writes = [each for each in later.values() if not each.is_confirmed]
        return sorted(results, key=lambda result: result.write.start)

    def _results(self, failed: Sequence[Write]) -> Iterator[Result]:
        runs = [self._run_of(write) for write in failed]
        probes = [run.probe for run in runs if run]
        threads = min([_MAX_THREADS, *(probe.system.concurrency for probe in probes)])
        pool = ThreadPoolExecutor(threads)
        try:
            states = list(pool.map(self._read, runs))
        finally:
            pool.shutdown(cancel_futures=True)
        only_404 = {run.probe.system for run, state in zip(runs, states, strict=True) if run and state is NOT_FOUND}
        misdirected = {system for system in only_404 if self._finds_nothing(system)}
        for write, run, state in zip(failed, runs, states, strict=True):
            if run is None:
                yield Result(write, "unknown", {}, f"the configuration has no probe for {write.call.tool}")
            else:
                yield self._result(write, run, _ALL_404 if run.probe.system in misdirected else state)

    def _finds_nothing(self, system: Hashable) -> bool:
        """Whether even the records of writes that went through are a 404, as with a wrong URL."""
        states = [self._read(run) for run in self._known_good[system] if system not in self._has_answered]
        return system not in self._has_answered and any(state is NOT_FOUND for state in states)

    def _probe_of(self, tool: str) -> ConfiguredProbe | None:
        """Built on first use, so that only the variables of the probes in use need be set."""
        name = probe_name_for(tool, self._config.probes)
        if name is not None and name not in self._probes:
            self._probes[name] = ConfiguredProbes(self._config, self._settings, only=name)
        return None if name is None else self._probes[name].by_name[name]

    def _run_of(self, write: Write) -> ConfiguredRun | None:
        call = write.call
        probe = self._probe_of(call.tool) or self._probe_of(call.alias or call.tool)
        if probe is None:
            return None
        # Only the record's state is in question now, whatever the tool said then.
        report = CallResult("done", resource_id=call.report.resource_id, revision=call.report.revision)
        # Without a recorded result, the report's id is the only one, and `CallValues` takes that from a tagged call.
        as_done = replace(call, report=report, why="tagged" if call.result is None else call.why)
        as_done.arguments = {
            name: value for name, value in (arguments_of(call) or {}).items() if name not in call.altered
        }
        values = CallValues(as_done, scope=Scope(kept=kept_throughout(write.turn)))
        return ConfiguredRun(probe, values, write.start, write.start, lambda id: (call.tool, id) in self._made)

    def _read(self, run: ConfiguredRun | None) -> Any:
        """The record's state, or the `BlindError` that says why there is none."""
        if run is None:
            return None
        system, search = run.probe.system, run.probe.spec.search
        if self._failures[system] >= _MAX_FAILURES:
            return BlindError("read_failed", f"not tried, after {_MAX_FAILURES} failures in a row")
        try:
            run.require_targets()
            time.sleep(system.reserve(math.inf))
            state = read_now(run)
        except BlindError as blind:
            self._failures[system] += blind.reason in _SYSTEM_FAILURES
            return blind
        self._failures[system] = 0
        if state is not NOT_FOUND:
            self._has_answered.add(system)
        can_search = search and run.read is not search and MISSING not in map(run.values.get, search.names)
        if search and can_search and is_absent(state) and run.values.adds:
            run.read = search  # a lost create that has been repeated has another id
            return self._read(run)
        return state

    def _result(self, write: Write, run: ConfiguredRun, state: Any) -> Result:
        record = run.probe.without_secrets(targets_of(run))
        if isinstance(state, BlindError):
            return Result(write, "unknown", record, _why_blind(write, state.reason, state.detail))
        try:
            checked = run.compare(state)
        except Exception as error:  # as with a `normalise` that does not fit the value
            return Result(write, "unknown", record, f"expect_failed: {type(error).__name__}")
        answer, altered = checked.answer, _altered(write)
        if answer.status == "done" and not altered:
            if run.values.adds and (made := field_of(checked.record, "id")) is not MISSING:
                self._made.put((write.call.tool, str(made)), None)
            return Result(write, "right", record)
        replaced = self.later.replacement(write, run, checked)
        if replaced.is_whole and not altered:
            return Result(write, "replaced", record, replaced_by=replaced.by)
        if answer.status != "not_done" or replaced.is_whole:
            return Result(write, "unknown", record, _why_blind(write, answer.reason, "; ".join(answer.checks_missing)))
        if self.later.has_repeat(write, run):
            return Result(write, "unknown", record, _REPEATED_BY_ANOTHER)
        detail = _difference(run, checked, replaced.fields_left)
        if replaced.by:
            detail += "; a later write has set the rest"
        return Result(write, "wrong", record, run.probe.without_secrets(detail), replaced.fields_left, replaced.by)


def _altered(write: Write) -> list[str]:
    """The arguments that the ledger holds redacted or cut, so that they cannot be compared."""
    return [name for name in write.call.altered if name in (arguments_of(write.call) or ())]


def _difference(run: ConfiguredRun, checked: Checked, fields: list[str]) -> str:
    answer, record, expected = checked
    if not fields or (run.values.adds and run.read is run.probe.spec.search):
        said = {"absent": "the record is missing", "still_present": "the record is still there"}
        return "no record matches" if fields else said.get(answer.reason, f"expected {wanted_text(expected)}")
    wanted = {name: wanted_value(value) for name, value in expected.items()}
    parts = [compared(path, expected.get(path, field_of(wanted, path)), record) for path in answer.paths(fields)]
    changed = record_times.changed_at(record)
    if changed is not None and changed > run.end + CLOCK_SKEW:
        parts.append(f"something changed the record at {moment(changed)} UTC, so look before you repeat the write")
    return "; ".join(parts)


def _what_it_answered(write: Write) -> str:
    report = write.call.report
    return "the call failed" if report.status == "not_done" else f"the call's answer was {report.reason or 'a success'}"


def _why_blind(write: Write, reason: str, detail: str) -> str:
    call = write.call
    if altered := _altered(write):
        return f"the ledger has {', '.join(altered)} redacted or cut"
    if reason == "no_target" and is_from_result(detail.rpartition(" ")[2]) and arguments_of(call) is not None:
        return f"{_what_it_answered(write)}, with no id to read by, so it may be missing. Give its probe a search."
    if reason not in ("no_target", "nothing_to_compare") or arguments_of(call) is not None:
        return f"{reason}: {detail}. {ADVICE.get(reason, '')}".strip()
    if call.why == "tagged":
        return (
            "its arguments were not recorded: give the ledger content: [arguments], and the probe record_values: true"
        )
    return "its arguments were not recorded: give the ledger content: [arguments, results]"
