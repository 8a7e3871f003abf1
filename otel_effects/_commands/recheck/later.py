"""Whether a later write has replaced a failed one. To repeat that one would undo what a user has asked for since."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from otel_effects._commands.shared.probe_reads import as_json, targets_of
from otel_effects._common.bounded_map import BoundedMap
from otel_effects._config.probe_specs import ProbeSpec
from otel_effects._instrument.probing.compare import ABSENT, field_of, is_absent
from otel_effects._prober.call_values import CallValues
from otel_effects._prober.check import Checked, expected_of
from otel_effects._prober.expectations import wanted_value
from otel_effects._prober.run import ConfiguredRun

_MAX_RECORDS = 100_000


class _Write(NamedTuple):
    start: int
    spec: ProbeSpec
    values: CallValues


class LaterWrites:
    def __init__(self) -> None:
        # By record, the latest write of each tool and set of argument names.
        self._by_record: BoundedMap[Hashable, dict[Hashable, _Write]] = BoundedMap(_MAX_RECORDS)
        # By tool and arguments, when that call was last made.
        self._repeats: BoundedMap[Hashable, int] = BoundedMap(_MAX_RECORDS)

    @property
    def is_whole(self) -> bool:
        return not (self._by_record.evicted or self._repeats.evicted)

    def note(self, run: ConfiguredRun) -> None:
        values = run.values
        if values.arguments:
            self._repeats.put(values.key, max(run.start, self._repeats.get(values.key, 0)))
        if key := _record_key(run):
            writes, kind = self._by_record.take(key) or {}, (values.tool, frozenset(values.arguments))
            if kind not in writes or writes[kind].start <= run.start:
                writes[kind] = _Write(run.start, run.probe.spec, values.shortened())
            self._by_record.put(key, writes)

    def fields_left(self, run: ConfiguredRun, checked: Checked) -> list[str] | None:
        """The differing fields that no later write has set, or None if later writes decide all that differs."""
        if self._repeats.get(run.values.key, 0) > run.start:
            return None
        left = list(checked.answer.fields)
        for start, spec, later in self._by_record.get(_record_key(run), {}).values():
            if start <= run.start or (later.adds and run.values.adds):
                continue
            intended = expected_of(spec, later, checked.record, spec.read.names)
            deletes = intended is ABSENT or (later.profile.undoes and is_absent(checked.record))
            if deletes or (later.adds and checked.expected is ABSENT):
                return None
            if left and isinstance(intended, Mapping):
                left = [name for name in left if not _decides(intended, checked, name)]
                if not left:
                    return None
        return left


def _decides(intended: Mapping[str, Any], checked: Checked, name: str) -> bool:
    """A write that gives one item of a list, or some keys of a mapping, leaves the rest as it was."""
    if name not in intended:
        return False
    earlier, later = wanted_value(checked.expected[name]), wanted_value(intended[name])
    if isinstance(earlier, Mapping) and isinstance(later, Mapping):
        return earlier.keys() <= later.keys()
    return earlier == later or isinstance(later, list) or not isinstance(field_of(checked.record, name), list)


def _record_key(run: ConfiguredRun) -> Hashable:
    """The same for two writes whose probes read the same record. None if the call does not name one."""
    read, targets = run.read, targets_of(run)
    if read is run.probe.spec.search or len(targets) < len(read.names):
        return None
    is_sql = run.probe.spec.source == "sql"
    place = [read.target, targets] if is_sql else run.values.filled([read.target, read.arguments])
    return run.probe.system, as_json(place), read.select
