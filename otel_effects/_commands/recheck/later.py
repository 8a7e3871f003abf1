"""Whether a later write has replaced a failed one. To repeat that one would undo what a user has asked for since."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple

from otel_effects._classify.operations.arguments import kind_of, values_of
from otel_effects._commands.recheck.writes import Write
from otel_effects._commands.shared.probe_reads import as_json, targets_of
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._instrument.probing.compare import ABSENT, MISSING, field_of, is_absent
from otel_effects._prober.check import Checked, expected_of
from otel_effects._prober.expectations import wanted_value
from otel_effects._prober.run import ConfiguredRun

_MAX_BYTES = 300_000_000


class _Seen(NamedTuple):
    write: Write
    run: ConfiguredRun


class Replacement(NamedTuple):
    # The later writes that decide some of what differs, and the differing fields that none does.
    by: list[Write]
    fields_left: list[str]

    @property
    def is_whole(self) -> bool:
        return bool(self.by) and not self.fields_left


class LaterWrites:
    def __init__(self, labels: Collection[str]) -> None:
        self._labels = labels
        # By record, the latest write of each tool and set of argument names. By call, its latest repeat.
        self._latest: BoundedMap[Hashable, dict[Hashable, _Seen]] = BoundedMap(
            _MAX_BYTES, weigh=lambda writes: sum(run.size_bytes for _, run in writes.values())
        )

    @property
    def has_forgotten(self) -> bool:
        return self._latest.evicted > 0

    def note(self, write: Write, run: ConfiguredRun) -> None:
        kind = run.values.tool, frozenset(run.values.arguments)
        for key in filter(None, (_call_key(write, run), self._own_call_key(write, run), _record_key(run))):
            writes = self._latest.take(key) or {}
            if kind not in writes or writes[kind].run.start <= run.start:
                writes[kind] = _Seen(write, run)
            self._latest.put(key, writes)

    def replacement(self, write: Write, run: ConfiguredRun, checked: Checked) -> Replacement:
        if repeats := self._after(run, self._own_call_key(write, run)):
            return Replacement([repeats[0].write], [])
        by, left = list[Write](), list(checked.answer.fields)
        for later, its_run in self._after(run, _record_key(run)):
            values = its_run.values
            if values.adds and run.values.adds:
                continue
            intended = expected_of(its_run.probe.spec, values, checked.record, its_run.read.names)
            deletes = intended is ABSENT or (values.profile.undoes and is_absent(checked.record))
            if deletes or (values.adds and checked.expected is ABSENT):
                return Replacement([later], [])
            if decided := [name for name in left if _decides(intended, checked, name)]:
                by, left = [*by, later], [name for name in left if name not in decided]
        return Replacement(by, left)

    def has_repeat(self, write: Write, run: ConfiguredRun) -> bool:
        """Whether the same call was made later, for whomever."""
        return bool(self._after(run, _call_key(write, run)))

    def _after(self, run: ConfiguredRun, key: Hashable) -> list[_Seen]:
        """The latest first."""
        later = (seen for seen in self._latest.get(key, {}).values() if seen.run.start > run.start)
        return sorted(later, key=lambda seen: -seen.run.start)

    def _own_call_key(self, write: Write, run: ConfiguredRun) -> Hashable:
        """The call's key, with its customer for a create that names no parent: two users may make the same one."""
        key, turn = _call_key(write, run), write.turn
        if not (key and run.values.adds) or any(kind_of(name).role == "id" for name in run.values.arguments):
            return key
        ids = {name: value for name, value in (turn.kept or {}).items() if name not in self._labels}
        return key, as_json(ids or turn.conversation or turn.trace_id)


def _call_key(write: Write, run: ConfiguredRun) -> Hashable:
    """The same for a call and its repeat. None if its arguments are not all known."""
    arguments = run.values.arguments
    whose = {name: run.values.scope.kept.get(name) for name in run.probe.kept_names}
    return (write.call.tool, _comparable(whose | arguments)) if arguments and not write.call.altered else None


def _comparable(values: Mapping[str, Any]) -> frozenset[tuple[str, str]]:
    """A model may give one number as 31, "31" or 31.0."""
    return frozenset((name, text.removesuffix(".0")) for name, text in values_of(values).items())


def _decides(intended: object, checked: Checked, name: str) -> bool:
    """Whether a later write sets all that differs in a field. One item of a list, or some keys, leave the rest."""
    if not isinstance(intended, Mapping) or name not in intended:
        return False
    # A field that could not be compared is in the answer's fields, and not among those expected.
    earlier, later = wanted_value(checked.expected.get(name)), wanted_value(intended[name])
    if isinstance(earlier, Mapping) and isinstance(later, Mapping):
        paths = [".".join(keys) for field, *keys in checked.answer.nested if field == name] or earlier
        return all(field_of(later, path) is not MISSING for path in paths)
    return earlier == later or isinstance(later, list) or not isinstance(field_of(checked.record, name), list)


def _record_key(run: ConfiguredRun) -> Hashable:
    """The same for two writes whose probes read the same record. None if the call does not name one."""
    read, targets = run.read, targets_of(run)
    if read is run.probe.spec.search or len(targets) < len(read.names):
        return None
    if run.probe.spec.source == "sql":
        return run.probe.system, read.target, _comparable(targets)
    return run.probe.system, as_json(run.values.filled([read.target, read.arguments])), read.select
