"""The sentence that the report starts with. It says that all is well only when every check says so."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from otel_effects._commands.check.health import RATES, Health, State
from otel_effects._commands.check.html.data import PageData
from otel_effects._commands.check.rates import rates_of
from otel_effects._commands.check.thresholds import ThresholdResult
from otel_effects._commands.shared.summary import Summary
from otel_effects._common.terminal import counted, moment, percent, printable
from otel_effects._model import names
from otel_effects._model.vocabulary import DIVERGENCE, PROBE_FAILURES

# The kinds of finding that make each rate worse.
_CAUSES: dict[str, Sequence[str]] = {
    "landing": ("lost_write", "masked_failure", "phantom_claim", "misstated_value"),
    "divergence": DIVERGENCE,
    "probe_failure": PROBE_FAILURES,
}
_NO_VALUE = {
    "landing": "no probe has checked a claim",
    "divergence": "no readable turn claimed or tried a write",
    "probe_failure": "no probe gave an answer",
}
_MAX_TOOL_LENGTH = 60


class Conclusion(NamedTuple):
    state: State
    sentence: str


def conclusion_of(
    data: PageData, summary: Summary, thresholds: Sequence[ThresholdResult], *, has_rates: bool
) -> Conclusion:
    if not (summary.turns or summary.findings):
        return Conclusion("absent", "No turn was found.")
    if summary.is_unjudged:
        return Conclusion("absent", f"No claim could be judged in {counted(summary.turns, 'turn')}.")
    healths = {name: data.objectives.health(name, summary) for name in RATES if has_rates}
    if fault := next(_faults(data, summary, healths, thresholds), None):
        return Conclusion("bad", f"Not healthy: {fault}.")
    if doubt := next(_doubts(data, summary, healths, thresholds), None):
        return Conclusion("unsure", f"Not proven healthy: {doubt}.")
    return Conclusion("good", f"Healthy: all three rates meet their objectives over {counted(summary.turns, 'turn')}.")


def _faults(
    data: PageData, summary: Summary, healths: dict[str, Health], thresholds: Sequence[ThresholdResult]
) -> Iterator[str]:
    # A miss that is beyond doubt comes first.
    for name, health in sorted(healths.items(), key=lambda pair: pair[1].doubt is not None):
        if health.state == "bad":
            rate, limit = getattr(rates_of(summary), name), data.objectives.limit(name, summary)
            cause = _commonest(data, _CAUSES[name])
            yield f"the {rate.name.lower()} is {percent(rate.value)} and should be {limit}{cause}"
    for tool, counts in data.tools.items() if healths else ():
        if counts.health(data.objectives) == Health("bad"):
            rate = counts.probe_failure
            yield f"the system of record contradicts {printable(tool, _MAX_TOOL_LENGTH)} in {rate.basis}"
    if data.critical:
        yield f"critical tools have {counted(data.critical, 'finding')}"
    if any(each.state == "failed" for each in thresholds):
        yield "a threshold has failed"


def _doubts(
    data: PageData, summary: Summary, healths: dict[str, Health], thresholds: Sequence[ThresholdResult]
) -> Iterator[str]:
    if not healths:
        yield f"this ledger gives no rates, and holds {summary.found}{_commonest(data, None)}"
    for name, health in healths.items():
        rate = getattr(rates_of(summary), name)
        if health.state == "absent":
            yield f"the {rate.name.lower()} has no value, since {_NO_VALUE[name]}"
        elif health.state == "unsure":
            yield f"the {rate.name.lower()} is {percent(rate.value)}, but {health.doubt}"
    # A long period can hide an outage.
    for start, step in reversed(data.timeline.steps()):
        for name in healths:
            if data.objectives.health(name, step) == Health("bad"):
                rate = getattr(rates_of(step), name)
                yield (
                    f"the rates meet their objectives overall, but the {rate.name.lower()} was "
                    f"{percent(rate.value)} in the step from {moment(start)} UTC"
                )
    if any(each.state == "undecided" for each in thresholds):
        yield "a threshold cannot be decided"


def _commonest(data: PageData, kinds: Sequence[str] | None) -> str:
    for (tool, kind), _ in data.commonest():
        if kinds is None or kind in kinds:
            where = "" if tool == names.NONE else f" on {printable(tool, _MAX_TOOL_LENGTH)}"
            return f"; the commonest {'cause ' if kinds else ''}is {printable(kind, 40)}{where}"
    return ""
