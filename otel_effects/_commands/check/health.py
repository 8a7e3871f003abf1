"""Whether a rate meets its objective. Only enough evidence makes it `good`."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from otel_effects._commands.check.rates import rates_of
from otel_effects._commands.check.thresholds import Limit, limits_of
from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._commands.shared.intervals import Estimate
from otel_effects._commands.shared.summary import Summary
from otel_effects._common.terminal import counted, percent
from otel_effects._config import Config
from otel_effects._config.variables import with_variables
from otel_effects._model import names

RATES = ("landing", "divergence", "probe_failure")
_SETTINGS = (
    *("landing_objective", "structured_budget", "prose_budget"),
    *("lost_budget", "coverage_objective", "blind_budget"),
)

State = Literal["good", "bad", "unsure", "absent"]


class Health(NamedTuple):
    state: State
    # A clause that says why the state is `unsure`, or why `bad` may be chance.
    doubt: str | None = None


def _health_of(estimate: Estimate | None, limit: Limit) -> Health:
    if estimate is None:
        return Health("absent")
    misses = [limit.is_missed_by(end) for end in (estimate.low, estimate.high)]
    if limit.is_missed_by(estimate.value):
        return Health("bad", None if all(misses) else "its interval still reaches the objective")
    return Health("unsure", "its interval reaches past the objective") if any(misses) else Health("good")


class Objectives:
    """The limits that the alerts would use, outranked by `check`'s own thresholds."""

    def __init__(self, config: Config, flags: Mapping[str, Any]) -> None:
        parsers = RuleSettings.parsers()
        alerts = config.alerts(parsers)
        # The other settings are not read, so a report needs none of the variables that they may use.
        self._settings: dict[str, float] = {
            name: alerts.get(name, with_variables(parsers[name]), getattr(RuleSettings, name)) for name in _SETTINGS
        }
        self._thresholds = limits_of(flags)
        self._min_turns: int = flags["min_turns"] or 0

    def limit(self, rate: str, summary: Summary) -> Limit:
        """The objective for one of `RATES`. That of divergence depends on how the turns' claims were read."""
        if rate in self._thresholds:
            return self._thresholds[rate]
        if rate == "landing":
            return Limit(self._settings["landing_objective"], is_floor=True)
        if rate == "probe_failure":
            return Limit(self._settings["lost_budget"], is_floor=False)
        prose = summary.total(names.COMPARISONS, basis="prose") / max(summary.total(names.COMPARISONS), 1)
        budget = prose * self._settings["prose_budget"] + (1 - prose) * self._settings["structured_budget"]
        return Limit(float(f"{budget:.2g}") if 0 < prose < 1 else budget, is_floor=False)

    def health(self, rate: str, summary: Summary) -> Health:
        limit = self.limit(rate, summary)
        health = _health_of(getattr(rates_of(summary), rate).estimate, limit)
        gap = self._gap(rate, summary, limit) if health.state == "good" else None
        return Health("unsure", gap) if gap else health

    def tool_health(self, probe_failure: Estimate | None, blind_share: float) -> Health:
        health = _health_of(probe_failure, self.limit("probe_failure", Summary()))
        return Health("unsure") if health.state == "good" and blind_share > self._settings["blind_budget"] else health

    def _gap(self, rate: str, summary: Summary, limit: Limit) -> str | None:
        """Why a rate that looks good says too little about the turns that it leaves out."""
        if summary.turns < self._min_turns:
            return f"--min-turns asks for {counted(self._min_turns, 'turn')}"
        uncovered = 1 - self._settings["coverage_objective"]
        total = summary.total
        unread = total(names.TURNS, verdict="unread"), summary.turns, uncovered, "turns are unread"
        blind = total(names.PROBES, result="blind"), total(names.PROBES), self._settings["blind_budget"]
        shares = {
            "landing": [
                unread,
                (summary.unprobed_claims, total(names.CLAIMS), uncovered, "claims used a tool with no probe"),
                (total(names.TURNS, verdict="unknown"), total(names.CLAIMS), 1 - limit.share, "claims are unknown"),
            ],
            "divergence": [unread],
            "probe_failure": [(*blind, "probes are blind")],
        }
        gaps = (f"{percent(min(n / of, 1))} of {what}" for n, of, most, what in shares[rate] if of and n / of > most)
        return next(gaps, None)
