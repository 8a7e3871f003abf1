"""What every dashboard has around its panels: variables, links and a time range."""

from __future__ import annotations

from typing import Any

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as model

from otel_effects._commands.monitoring.promql import one_of, select
from otel_effects._model import names

from .panels import DATA_SOURCE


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


def board(name: str, title: str, description: str, panels: list[Any]) -> dashboard.Dashboard:
    turns = names.TURNS.prometheus_name
    # A phantom claim's tool may never have been called.
    with_tool = one_of("__name__", (names.WRITES.prometheus_name, names.FINDINGS.prometheus_name))
    tools = select("", with_tool, 'service_name=~"$service", agent=~"$agent"@{scope}')
    siblings = dashboard.DashboardLink("Dashboards").type(model.DashboardLinkType.DASHBOARDS).tags(["@{slug}"])
    built = (
        dashboard.Dashboard(f"@{{title}} / {title}")
        .uid(f"@{{slug}}-{name}")
        .description(description)
        .tags(["@{slug}"])
        .readonly()
        .timezone("utc")
        .refresh("30s")
        .time("now-1h", "now")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(siblings.include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(_variable("service", select(turns, 'service_name!=""@{scope}'), "service_name"))
        .with_variable(_variable("agent", select(turns, 'service_name=~"$service"@{scope}'), "agent"))
        .with_variable(_variable("tool", tools, "tool"))
    )
    for number, panel in enumerate(panels, 1):
        built.with_panel(panel.id(number))
    return built
