"""The committed dashboards, and their queries run on a Prometheus with nothing drawn."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tests.monitoring.servers import Prometheus
from tests.programs import ROOT

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted((ROOT / "dashboards").glob("*.json"))}


class View(NamedTuple):
    """A time range that is also every window, with all services, agents and tools chosen."""

    end: float
    seconds: float

    def interpolate(self, query: str) -> str:
        windows = re.sub(r"\$(__range|__rate_interval|now_window)", f"{round(1000 * self.seconds)}ms", query)
        return re.sub(r"\$(service|agent|tool)", ".+", windows)


def panel_titled(start: str) -> dict[str, Any]:
    (panel,) = (it for dashboard in DASHBOARDS.values() for it in dashboard["panels"] if it["title"].startswith(start))
    return panel


def answers(server: Prometheus, view: View, panel: Mapping[str, Any]) -> list[list[tuple[dict[str, str], float]]]:
    """For each of the panel's queries, the labels and value of each series at the end of the view."""
    results = (server.query(view.interpolate(target["expr"]), time=view.end) for target in panel["targets"])
    return [[(row["metric"], float(row["value"][1])) for row in rows] for rows in results]
