"""The panels' PromQL, filtered by the dashboard's variables. It reads raw counters, so needs no recording rules."""

from __future__ import annotations

from otel_effects._commands.monitoring.promql import select
from otel_effects._commands.monitoring.ratios import COMPLETED, CONFIRMED, UNREFUTED, Ratio, Selection
from otel_effects._model import names

RANGE, STEP = "$__range", "$__rate_interval"

TURNS, PROBES, FINDINGS = Selection(names.TURNS), Selection(names.PROBES), Selection(names.FINDINGS)
CLAIMS = Selection(names.CLAIMS)
SUCCESS = Ratio(Selection(names.TURN_ENDS, 'end="completed"'), Selection(names.TURN_ENDS, 'end!="paused"'))
READABLE = Ratio(Selection(names.TURN_FIELDS, f'{COMPLETED.matchers}, state!="absent"'), COMPLETED)
PROBED = Ratio(Selection(names.CLAIMS, 'probing="probed"'), CLAIMS)
WITHOUT_PROBE = Ratio(Selection(names.CLAIMS, 'probing="none"'), CLAIMS)


def series(events: Selection, suffix: str = "") -> str:
    # Metrics of a whole process have no agent, so they are shown whichever agent is chosen.
    agent = f"$agent|{names.NONE}" if events.metric in (names.DROPPED, names.OPEN_TURNS) else "$agent"
    tool = 'tool=~"$tool"' if "tool" in events.metric.labels else ""
    scope = f'service_name=~"$service", agent=~"{agent}"@{{scope}}'
    return select(events.metric.prometheus_name + suffix, events.matchers, tool, scope)


def increase(events: Selection, window: str, by: str = "") -> str:
    return f"{_sum(by)}(increase({series(events)}[{window}]))"


def total(events: Selection, by: str = "") -> str:
    return f"round({increase(events, RANGE, by)})"


def rare(events: Selection, by: str) -> str:
    """Includes a new series' first value, which `increase` misses: a new process's first finding matters."""
    in_range = f"{series(events)}[{RANGE}]"
    born = f"last_over_time({in_range}) unless last_over_time({in_range} offset {RANGE})"
    return f"sort_desc(round({_sum(by)}(({born}) or increase({in_range}))) > 0)"


def per_minute(events: Selection, by: str) -> str:
    return f"60 * {_sum(by)}(rate({series(events)}[{STEP}]))"


def share(of: Ratio, window: str, by: str = "") -> str:
    part, whole = (increase(events, window, by) for events in of)
    return f"({part} or 0 * {whole}) / ({whole} > 0)"


def landing(window: str) -> str:
    return f"{share(UNREFUTED, window)} * {share(CONFIRMED, window)}"


def latency(quantile: float) -> str:
    buckets = series(Selection(names.PROBE_DURATION), "_bucket")
    return f"histogram_quantile({quantile}, sum by (tool, le) (rate({buckets}[{STEP}]))) >= 0"


def _sum(by: str) -> str:
    return f"sum by ({by}) " if by else "sum"
