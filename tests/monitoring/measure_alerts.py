"""Measures the alerts about one tool's false claims, in promtool: false alarms on healthy days, and time to alert.

python -m tests.monitoring.measure_alerts [--days N] [--incidents N]
"""

from __future__ import annotations

import argparse
import re
import statistics
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from otel_effects._commands.monitoring.settings import RuleSettings
from tests.monitoring import promtool
from tests.monitoring.traffic import Phase, promtool_series, simulate

PAGE, TICKET = "AgentToolFailuresMasked", "AgentToolClaimedNotCalled"
DAY = 24 * 60

_AGENT = Phase(DAY, probed=0, small_share=0.08)
HEALTHY = {
    "structured, at the budget": replace(_AGENT, diverge=0.025, small_phantoms=0.025),
    "prose, at the budget": replace(_AGENT, basis="prose", diverge=0.075, small_phantoms=0.075),
    "prose, tool down, a tenth misread": replace(_AGENT, basis="prose", diverge=0.05, small_fail=1, small_diverge=0.1),
}


def first_firings(name: str, phases: Sequence[Phase], seeds: int, *alerts: str) -> dict[str, list[int]]:
    """For each alert, the minute at which it first fired in each seeded run where it did."""
    minutes = sum(phase.minutes for phase in phases)
    first = f'min_over_time(timestamp(ALERTS{{alertstate="firing"}})[{minutes}m:1m])'
    test = {
        "input_series": [line for seed in range(seeds) for line in promtool_series(simulate(f"{name} {seed}", phases))],
        # promtool shows a result only when it is not the expected one.
        "promql_expr_test": [{"expr": f"min by (alertname, service_name) ({first})", "eval_time": f"{minutes}m"}],
    }
    groups = promtool.for_alerts(promtool.groups_of(RuleSettings()), alerts.__contains__)
    with tempfile.TemporaryDirectory() as folder:
        said = promtool.failures("promtool3", Path(folder), groups, test)
    found = re.findall(r'\{alertname="(\w+)", service_name="[^"]+"\} ([\d.E+]+)', said)
    if said and not found:
        raise SystemExit(said)
    return {alert: [round(float(at) / 60) for fired, at in found if fired == alert] for alert in alerts}


def false_alarms(days: int) -> None:
    for name, day in HEALTHY.items():
        for turns in (2, 10, 60):
            fired = first_firings(f"{name} {turns}", [replace(day, turns=turns)], days, PAGE, TICKET)
            pages, tickets = len(fired[PAGE]), len(fired[TICKET])
            print(f"{name}, {turns} turns a minute: of {days} days, {pages} paged, {tickets} had a ticket", flush=True)


def time_to_page(incidents: int) -> None:
    for turns, limit in ((1, 8 * 60), (6, 90), (12, 45), (60, 20), (600, 20)):
        # A quiet tool pages from the longest window, which a whole healthy day dilutes.
        before = DAY if turns < 10 else 120
        for basis, diverge in (("structured", 0.01), ("prose", 0.05)):
            healthy = replace(_AGENT, minutes=before, turns=turns, basis=basis, diverge=diverge)
            phases = [healthy, replace(healthy, minutes=limit, small_diverge=1)]
            waits = [at - before for at in first_firings(f"{basis} {turns}", phases, incidents, PAGE)[PAGE]]
            times = f"; median {statistics.median(waits):g} minutes, {min(waits)} to {max(waits)}" if waits else ""
            print(f"{basis}, {turns} turns a minute: {len(waits)} of {incidents} paged{times}", flush=True)


def bad_prompt(incidents: int) -> None:
    for turns in (12, 60):
        healthy = replace(_AGENT, minutes=60, turns=turns)
        pages = first_firings(f"prompt {turns}", [healthy, replace(healthy, diverge=0.25)], incidents, PAGE)[PAGE]
        print(f"25% masked on every tool, {turns} turns a minute: {len(pages)} of {incidents} named a tool", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--days", type=int, default=20, help="Healthy days for each kind and level of traffic")
    parser.add_argument("--incidents", type=int, default=10, help="Incidents for each")
    args = parser.parse_args()
    time_to_page(args.incidents)
    bad_prompt(args.incidents)
    false_alarms(args.days)
