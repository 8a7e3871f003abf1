"""What a record's own fields say about when it was made and last changed. Times are nanoseconds since the epoch."""

from collections.abc import Mapping
from datetime import timezone

from otel_effects._classify.content import keyed
from otel_effects._classify.lexicon.words import word_set
from otel_effects._classify.results.fields import layout_of, normalised
from otel_effects._instrument.probing.compare import as_datetime
from otel_effects._join.policy import CLOCK_SKEW

_CHANGED = word_set(
    """updatedat updated updatedon updatetime dateupdated modifiedat modified modifiedon modifiedtime datemodified
    lastmodified lastmodifieddate lastmodifieddatetime lastupdated lastupdatedat lasteditedtime"""
)
_MADE = word_set("createdat created createdon createtime createdtime createddate createddatetime datecreated")
_LATEST_IN_SECONDS = 10**11


def changed_at(record: object) -> int | None:
    """A time with no zone is taken as UTC, so it may be hours out."""
    return _time_in(record, _CHANGED, needs_zone=False)


def is_about_age(name: str) -> bool:
    return normalised(name) in _CHANGED or layout_of([name]).revision_key is not None


def changed_between(record: object, start: int, end: int) -> bool:
    changed = changed_at(record)
    return changed is not None and start - CLOCK_SKEW <= changed <= end + CLOCK_SKEW


def age_at(record: object, when: int) -> float:
    """How many seconds before `when` the record was made, or last changed. Zero if it does not say."""
    made = _time_in(record, _MADE, needs_zone=True)
    # A create may revive or merge into an older record.
    return 0.0 if made is None else (when - max(made, changed_at(record) or 0)) / 10**9


def has_later_revision(record: object, revision: str | None) -> bool:
    """Whether the record's revision is a number past the one that the write reported."""
    key = layout_of(record).revision_key if isinstance(record, Mapping) else None
    own = str(record[key]) if key else ""  # type: ignore[index]
    return own.isdecimal() and revision is not None and revision.isdecimal() and float(own) > float(revision)


def _time_in(record: object, names: frozenset[str], *, needs_zone: bool) -> int | None:
    fields = keyed(record) if isinstance(record, Mapping) else {}
    for value in (value for name, value in fields.items() if name in names):
        if type(value) in (int, float) and 10**9 < value < _LATEST_IN_SECONDS * 1000:
            return int(value * (10**9 if value < _LATEST_IN_SECONDS else 10**6))
        if (moment := as_datetime(value)) and (moment.tzinfo or not needs_zone):
            return int((moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp() * 10**9)
    return None
