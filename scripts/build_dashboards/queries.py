"""The panels' counts and rates in PromQL. They read raw counters, so need no recording rules."""

from __future__ import annotations

from otel_effects._commands.monitoring.promql import increase_from_birth, one_of, select
from otel_effects._commands.monitoring.ratios import COMPLETED, CONFIRMED, UNREFUTED, Ratio, Selection
from otel_effects._model import names, vocabulary

NOW, RANGE, STEP = "$now_window", "$__range", "$__rate_interval"
AGENT, TOOL = "service_name, agent", "service_name, agent, tool"

TURNS, PROBES, FINDINGS = Selection(names.TURNS), Selection(names.PROBES), Selection(names.FINDINGS)
CLAIMS, WRITES = Selection(names.CLAIMS), Selection(names.WRITES)
UNKNOWN_ANSWERS = Selection(names.WRITES, 'status="unknown"')
SUCCESS = Ratio(Selection(names.TURN_ENDS, 'end="completed"'), Selection(names.TURN_ENDS, 'end!="paused"'))
READABLE = Ratio(Selection(names.TURN_FIELDS, f'{COMPLETED.matchers}, state!="absent"'), COMPLETED)
PROBED = Ratio(Selection(names.CLAIMS, 'probing="probed"'), CLAIMS)
# A claim with no call behind it has no probe either, and that says nothing about the set-up.
WITHOUT_PROBE = Ratio(Selection(names.CLAIMS, f'{UNREFUTED.part.matchers}, probing="none"'), UNREFUTED.part)
READ_BACK = Ratio(Selection(names.PROBE_COVERAGE, 'state="read"'), Selection(names.PROBE_COVERAGE))
FAILED = Ratio(Selection(names.WRITES, 'status="not_done"'), WRITES)
MISREPORTS = Selection(names.FINDINGS, one_of("finding", vocabulary.DIVERGENCE))

_CHOSEN_TOOL = 'tool=~"$tool"'
# These belong to a whole process and have no agent, so they are shown whichever agent is chosen.
_OF_A_PROCESS = (names.DROPPED, names.OPEN_TURNS, names.SETUP_PROBLEMS, names.CONFIGURED_PROBES, names.REFUSED_REQUESTS)


def series(events: Selection, suffix: str = "") -> str:
    agent = f"$agent|{names.NONE}" if events.metric in _OF_A_PROCESS else "$agent"
    tool = _CHOSEN_TOOL if "tool" in events.metric.labels else ""
    scope = f'service_name=~"$service", agent=~"{agent}"@{{scope}}'
    return select(events.metric.prometheus_name + suffix, events.matchers, tool, scope)


def alerts(*matchers: str) -> str:
    # An alert that lacks a label concerns every value of it.
    chosen = 'service_name=~"$service|", agent=~"$agent|none|"@{kept}'
    return select("ALERTS", 'alertstate="firing", rule_set="@{name}"', *matchers, chosen)


PAGES = alerts('severity="@{page_severity}"')
RULES_RUN = "fleet:@{name}_rules:timestamp"


def whichever_tool(query: str) -> str:
    """For a panel about whole agents, which choosing a tool must not turn green."""
    return query.replace(f"{_CHOSEN_TOOL}, ", "")


def summed(query: str, by: str = "") -> str:
    return f"sum by ({by}) ({query})" if by else f"sum({query})"


def increase(events: Selection, window: str, by: str = "", shift: str = "") -> str:
    return summed(f"increase({series(events)}[{window}]{f' {shift}' if shift else ''})", by)


def total(events: Selection, window: str, by: str = "") -> str:
    return f"round({increase(events, window, by)})"


def rare(events: Selection, by: str) -> str:
    """Includes a new series' first value, which `increase` misses: a new process's first finding matters."""
    return f"round({summed(increase_from_birth(series(events), RANGE), by)}) > 0"


def per_minute(events: Selection, by: str) -> str:
    return where_seen(f"60 * {summed(f'rate({series(events)}[{STEP}])', by)}", events, by)


def where_seen(lines: str, events: Selection, by: str) -> str:
    """Leaves out the lines that would be zero all the way, and fill the legend."""
    return f"{lines}\nand {increase(events, RANGE, by, '@ end()')} > 0"


def share(of: Ratio, window: str, by: str = "", shift: str = "") -> str:
    part, whole = (increase(events, window, by, shift) for events in of)
    return f"({part} or 0 * {whole})\n/ ({whole} > 0)"


def landing(window: str, by: str = "") -> str:
    return f"{share(UNREFUTED, window, by)}\n* {share(CONFIRMED, window, by)}"


def latency(quantile: float) -> str:
    buckets = series(Selection(names.PROBE_DURATION), "_bucket")
    return f"histogram_quantile({quantile}, sum by (tool, le) (rate({buckets}[{STEP}]))) >= 0"


def idle_seconds(by: str = "") -> str:
    """Since the counters last moved, up to an hour. A sample's own age would not do: a Collector repeats old counts."""
    turns = series(TURNS)
    moved = f"group by ({by}) ({turns} > 0 unless {turns} == {turns} offset 30s)"
    return f"(time() - max_over_time(timestamp({moved})[1h:30s]))"


def labelled(query: str, label: str, text: str, source: str = "") -> str:
    """Sets a label to `text`, in which $1 stands for the value of the label `source`."""
    return f'label_replace({query}, "{label}", "{text}", "{source}", "(.*)")'


def joined(query: str, label: str, separator: str, sources: str) -> str:
    quoted = ", ".join(f'"{source}"' for source in sources.split(", "))
    return f'label_join({query}, "{label}", "{separator}", {quoted})'


def first_of(*queries: str) -> str:
    """The first that has a result."""
    return "\nor on ()\n".join(f"({query})" for query in queries)
