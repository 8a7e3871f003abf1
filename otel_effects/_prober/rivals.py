"""Whether a rival accounts for what a probe read. Pure.

A rival is another write to the same record, in any turn, that may have committed between this write and its read.
A wrong yes hides one lost write, and a wrong no accuses a healthy service. So in doubt the answer is yes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from otel_effects._classify.lexicon.nouns import THINGS, concept, concepts_of
from otel_effects._classify.lexicon.words import split_words
from otel_effects._instrument.probing.compare import MISSING, StateComparison, compare, field_of, same
from otel_effects._join.policy import CLOCK_SKEW
from otel_effects._prober import record_times
from otel_effects._prober.call_values import noun_of
from otel_effects._prober.check import expected_of, identifying, wants_absence
from otel_effects._prober.configured import ConfiguredProbe
from otel_effects._prober.recent_writes import ForgottenError, SeenWrite
from otel_effects._prober.run import ConfiguredRun

ProbeOf = Callable[[str], ConfiguredProbe | None]


def is_contested(run: ConfiguredRun) -> bool:
    """Whether the reading would be a finding, unless another write accounts for it."""
    assert run.checked is not None
    answer = run.checked.answer
    if run.values.report.status == "not_done":
        return answer.status == "done"
    return answer.status == "not_done" or answer.reason == "never_seen" or bool(answer.fields)


def answer_among_rivals(
    run: ConfiguredRun, rivals: Iterable[SeenWrite], probe_of: ProbeOf, *, is_lossy: bool
) -> StateComparison:
    assert run.checked is not None
    answer = run.checked.answer
    if not is_contested(run):
        return answer
    try:
        others = list(rivals)
    except ForgottenError:
        return answer.as_unknown("overflow", "compare: the other writes of that time have been forgotten")
    # A contested `done` is that of a refused write, and any rival may have made the state as it intended.
    is_superseded = bool(others) if answer.status == "done" else _Mismatch(run, probe_of).is_explained_by(others)
    if is_superseded:
        return answer.as_unknown("superseded", "compare: another write may account for what was read")
    if is_lossy and answer.status == "not_done":
        return answer.as_unknown("incomplete", "compare: the turn lacks spans, or their values were cut")
    return answer


def _may_have_given(seen: object, arguments: Mapping[str, Any], ids: list[str]) -> bool:
    """Whether the value that was read is among the arguments under another name, or was too long to keep."""
    return seen is MISSING or any(same(value, seen) for name, value in arguments.items() if name not in ids)


class _Mismatch:
    """A reading that differs from what its write intended."""

    def __init__(self, run: ConfiguredRun, probe_of: ProbeOf) -> None:
        assert run.checked is not None
        self._run, self._checked, self._probe_of = run, run.checked, probe_of
        self._things = concepts_of(split_words(" ".join([run.values.tool, run.read.target, *run.read.names])))

    def is_explained_by(self, others: list[SeenWrite]) -> bool:
        run, (answer, record, expected) = self._run, self._checked
        if self._shows_an_unseen_write(others):
            return True
        others = [other for other in others if not (other.values.adds and other.values.tool == run.values.tool)]
        if answer.fields and isinstance(record, Mapping):
            return all(any(self._may_set(other, name) for other in others) for name in answer.fields)
        profiles = [other.values.profile for other in others if not self._is_about_another_thing(other)]
        if wants_absence(expected):  # it may have been made again
            return any(not (profile.undoes or profile.only_updates) for profile in profiles)
        return any(profile.effect != "adds" for profile in profiles)

    def _shows_an_unseen_write(self, seen: list[SeenWrite]) -> bool:
        """Whether the record says that it has changed since the write, at a time when no known write ran."""
        run, record = self._run, self._checked.record
        changed = record_times.changed_at(record)
        if changed is not None and run.end + CLOCK_SKEW < changed <= run.read_until + CLOCK_SKEW:
            return not any(other.start - CLOCK_SKEW <= changed <= other.end + CLOCK_SKEW for other in seen)
        return not seen and record_times.has_later_revision(record, run.values.report.revision)

    def _may_set(self, other: SeenWrite, name: str) -> bool:
        """Whether `other` may have given the field the value that was read."""
        run, record, given = self._run, self._checked.record, other.values.arguments
        spec = probe.spec if (probe := self._probe_of(other.values.tool)) else None
        ids = identifying(run.read, run.values, given)
        intended = expected_of(spec, other.values, record, ids)
        fields: Mapping[str, Any] = intended if isinstance(intended, Mapping) else {}
        if name in fields:
            return compare({name: fields[name]}, record, spec.normalise if spec else None).status != "not_done"
        if self._is_about_another_thing(other):
            return False
        if _may_have_given(field_of(record, name), given, ids):
            return True
        if not run.read.names:
            return wants_absence(intended)
        if other.values.profile.only_updates and given.keys() - ids:
            return False
        # An action may change more than it names, as an assignment that reopens a ticket does.
        return self._answered_as_intended(name) or not (fields or other.values.adds)

    def _is_about_another_thing(self, other: SeenWrite) -> bool:
        """Whether it only shares a number with the record, as `update_order(id=7)` does with ticket 7."""
        thing, probe = concept(noun_of(other.values.tool)), self._probe_of(other.values.tool)
        is_known = thing in THINGS or (probe and thing in concepts_of(split_words(probe.spec.read.target)))
        is_field = isinstance(record := self._checked.record, Mapping) and thing in concepts_of(filter(None, record))
        return bool(is_known) and thing not in self._things and not is_field and not self._is_named_by(other)

    def _is_named_by(self, other: SeenWrite) -> bool:
        """Whether a change names the record by an argument, as `cancel_order(ticket_id)` does."""
        words = concepts_of(word for argument in other.values.arguments for word in split_words(argument)[:-1])
        changes = other.values.profile.undoes or other.values.profile.needs_record
        return changes and not words.isdisjoint(self._things)

    def _answered_as_intended(self, name: str) -> bool:
        """Whether the write's own answer showed the field as intended."""
        run = self._run
        for record in run.values.answered_records():
            wanted = expected_of(run.probe.spec, run.values, record, run.read.names)
            if name in wanted and compare({name: wanted[name]}, record, run.probe.spec.normalise).reason == "match":
                return True
        return False
