"""What every dashboard has around its panels: the grid, variables, annotations, links and a time range."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model

from otel_effects._commands.monitoring.promql import one_of, select
from otel_effects._model import names

from . import queries as q
from .panels import DATA_SOURCE


class Row(NamedTuple):
    """Panels side by side. They share the 24 columns equally, unless there are `widths`."""

    height: int
    panels: Sequence[Any]
    widths: Sequence[int] = ()


def _variable(name: str, series: str, label: str) -> dashboard.QueryVariable:
    query = f"label_values({series}, {label})"
    return (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATA_SOURCE)
        .query(query)
        .definition(query)
        .multi(True)
        .include_all(True)
        .all_value(".+")
        .current(model.VariableOption(selected=True, text=["All"], value=["$__all"]))
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )


def choice(name: str, label: str, values: str, first: str) -> dashboard.CustomVariable:
    current = model.VariableOption(selected=True, text=first, value=first)
    return dashboard.CustomVariable(name).label(label).values(values).current(current)


def _variables() -> list[Any]:
    turns = names.TURNS.prometheus_name
    # A phantom claim's tool may never have been called.
    with_tool = one_of("__name__", (names.WRITES.prometheus_name, names.FINDINGS.prometheus_name))
    default = model.VariableOption(selected=True, text="default", value="default")
    return [
        dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus").current(default),
        _variable("service", select(turns, 'service_name!=""@{scope}'), "service_name"),
        _variable("agent", select(turns, 'service_name=~"$service"@{scope}'), "agent"),
        _variable("tool", select("", with_tool, 'service_name=~"$service", agent=~"$agent"@{scope}'), "tool"),
        choice("now_window", "Window", "@{windows}", "@{base_window}"),
    ]


def _annotations() -> list[dict[str, Any]]:
    turns = q.series(q.TURNS)
    # A new series, or a counter that fell. Looking back ten minutes keeps a failed scrape from passing for a start.
    started = f"{turns} unless {turns} >= last_over_time({turns}[10m] offset $__interval)"
    shared = {"datasource": DATA_SOURCE, "enable": True, "step": "1m"}
    return [
        {
            **shared,
            "name": "Pages",
            "iconColor": "red",
            "expr": q.alerts('severity="@{page_severity}", tool=~"$tool|"'),
            "titleFormat": "{{alertname}}",
            "textFormat": "{{service_name}} / {{agent}}",
            "tagKeys": "tool,finding",
        },
        {
            **shared,
            "name": "Deploys and restarts",
            "iconColor": "blue",
            "expr": f"group by (service_name@{{by_labels}}) ({started})",
            "titleFormat": "{{service_name}} started or changed",
            "textFormat": "@{labels_legend}",
        },
    ]


def board(name: str, title: str, description: str, rows: Sequence[Row], *variables: Any) -> dict[str, Any]:
    siblings = dashboard.DashboardLink("Dashboards").type(model.DashboardLinkType.DASHBOARDS).tags(["@{slug}"])
    built = (
        dashboard.Dashboard(f"@{{title}} / {title}")
        .uid(f"@{{slug}}-{name}")
        .description(description)
        .tags(["@{slug}"])
        .editable()
        .timezone("browser")
        .refresh("1m")
        .time("now-1h", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(siblings.include_vars(True).keep_time(True))
        .variables([*_variables(), *variables])
    )
    placed = [
        panel.span(width).height(row.height)
        for row in rows
        for panel, width in zip(row.panels, row.widths or [24 // len(row.panels)] * len(row.panels), strict=True)
    ]
    for number, panel in enumerate(placed, 1):
        built.with_panel(panel.id(number))
    written = json.loads(JSONEncoder().encode({**built.build().to_json(), "annotations": {"list": _annotations()}}))
    # The SDK sets this unasked, and it hides the links in a menu.
    del written["links"][0]["placement"]
    return written
