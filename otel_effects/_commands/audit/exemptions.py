"""Patterns that look like holes but are expected. They are shown with the reason, and do not fail the audit."""

from __future__ import annotations

from collections.abc import Sequence

from otel_effects._commands.audit.counts import RunGroup
from otel_effects._commands.audit.endings import describes_ending, names_an_ending
from otel_effects._commands.audit.fields import is_id, matches
from otel_effects._commands.audit.holes import MIN_RUNS, Hole, dominant_pattern
from otel_effects._model.vocabulary import ENDS

# What a recorder writes when it has nothing to write.
_PLACEHOLDERS = ("unknown", "default", "unset", "tbd", -1)
_UNFINISHED = frozenset(ENDS) - {"completed"}
# In a ledger these say who ran and how it went. `calls`, `writes` and `probes` say what was recorded.
_OUTCOMES = ("service_name", "agent", "verdict", "basis", "rests_on", "findings", "corrections", "writes_*", "probes_*")


def exemption(hole: Hole, groups: Sequence[RunGroup], expected: Sequence[str], *, of_verdicts: bool) -> str | None:
    """Why the hole is expected, or None. `expected` holds the user's `FIELD` and `GROUP:FIELD` globs."""
    if any(_is_expected(hole, entry) for entry in expected):
        return "named in --expect"
    if is_id(hole.field):
        return "an id"
    if of_verdicts and (reason := _in_verdicts(hole)):
        return reason
    return "it restates the group" if _restates_group(hole, groups) else None


def _is_expected(hole: Hole, entry: str) -> bool:
    return matches(hole.field, entry) or matches(f"{hole.group.name}:{hole.field}", entry)


def _in_verdicts(hole: Hole) -> str | None:
    if any(matches(hole.field, outcome) for outcome in _OUTCOMES):
        return "it follows from how turns went"
    is_due = hole.pattern.kind == "absent" and hole.group.name not in _UNFINISHED
    return "a turn that does not complete makes no claim" if hole.field == "claims" and not is_due else None


def _restates_group(hole: Hole, groups: Sequence[RunGroup]) -> bool:
    """Whether the field is only another encoding of the group, as `exit_code` is of `status`."""
    if hole.pattern.kind == "constant" and names_an_ending(hole.field):
        return True
    patterns = [dominant_pattern(hole.field, group) for group in groups if group.runs >= MIN_RUNS]
    fixed = [pattern for pattern in patterns if pattern and pattern.kind in ("zero", "constant")]
    if len(fixed) < len(patterns):
        return False
    # 1 here and 0 there is how `success` looks, and also how a lost `commits` can. Only the name tells them apart.
    could_be_lost = any(pattern.kind == "zero" or pattern.value in _PLACEHOLDERS for pattern in fixed)
    return not could_be_lost or describes_ending(hole.field, (group.name for group in groups))
