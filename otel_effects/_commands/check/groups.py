"""`check --by`: the rates for each value of an attribute."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from otel_effects._commands.shared.summary import Summary
from otel_effects._common.terminal import moment
from otel_effects._model.verdict import Verdict

_MAX_GROUPS = 200
_MAX_VALUE_LENGTH = 200
_ABSENT = "(not recorded)"
_OTHERS = "(all others)"

_FIELDS: dict[str, Callable[[Verdict], str | None]] = {
    "agent": lambda verdict: verdict.agent,
    "service": lambda verdict: verdict.service_name,
    "service_name": lambda verdict: verdict.service_name,
    "service.name": lambda verdict: verdict.service_name,
    "end": lambda verdict: verdict.end if verdict.turn.is_turn else None,
    "day": lambda verdict: moment(verdict.turn.start, "%Y-%m-%d") or None,
}
# Conventions spell these in several ways. The first that a turn has counts.
_SPELLINGS = {
    "model": ("gen_ai.request.model", "gen_ai.response.model", "llm.model_name", "ai.model.id", "model_name", "model"),
    "version": ("gen_ai.agent.version", "service.version", "version"),
}


def attributes_for(names: Sequence[str]) -> list[str]:
    """The span and resource attributes that these names need kept."""
    return [key for name in names if name.lower() not in _FIELDS for key in _SPELLINGS.get(name.lower(), (name,))]


class GroupedSummaries:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.title = " / ".join(names)
        self._summaries: dict[str, Summary] = {}
        self._found: set[str] = set()

    def add(self, verdict: Verdict) -> tuple[str, dict[str, str | None]]:
        """Return the name of the verdict's group, and the verdict's value for each of `names`."""
        values = {name: _value(name, verdict) for name in self.names}
        self._found.update(name for name, value in values.items() if value is not None)
        group = " / ".join(_ABSENT if value is None else value for value in values.values())
        if group not in self._summaries:
            group = group if len(self._summaries) < _MAX_GROUPS else _OTHERS
            self._summaries.setdefault(group, Summary())
        self._summaries[group].add(verdict)
        return group, values

    def rows(self) -> list[tuple[str, Summary]]:
        return sorted(self._summaries.items(), key=lambda row: (row[0].startswith((_ABSENT, _OTHERS)), row[0]))

    def caveats(self, *, has_ledger: bool) -> list[str]:
        fix = " A ledger holds only the attributes named in EffectsSpanProcessor(keep=[...])." if has_ledger else ""
        return [f"No turn has {name}.{fix}" for name in self.names if self._summaries and name not in self._found]


def _value(name: str, verdict: Verdict) -> str | None:
    if field := _FIELDS.get(name.lower()):
        value = field(verdict)
    else:
        kept = verdict.turn.kept or {}
        value = next((kept[key] for key in attributes_for([name]) if kept.get(key) is not None), None)
    return None if value is None else str(value)[:_MAX_VALUE_LENGTH]
