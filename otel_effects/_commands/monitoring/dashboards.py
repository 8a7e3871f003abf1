"""`otel-effects dashboards`: fill settings into the `@{name}` marks of templates made by scripts/build_dashboards.

The templates are built in advance so that users need no Grafana SDK.
"""

import argparse
import json
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from otel_effects._commands.monitoring import write_file
from otel_effects._commands.monitoring.promql import Duration, literal, select
from otel_effects._commands.monitoring.settings import RuleSettings, add_settings, read_settings
from otel_effects._config import Config
from otel_effects._model.names import TURNS, label_of

DASHBOARDS = ("overview", "tools", "trust")
_MARK = re.compile(r"@\{(\w+)\}")
# The settings that change a dashboard, and so have an option here.
_SETTINGS = (
    *("name", "selector", "keep_label", "page_severity", "traces_url", "logs_url"),
    *("landing_objective", "coverage_objective", "structured_budget", "prose_budget", "lost_budget", "blind_budget"),
    *("tool_structured_budget", "tool_prose_budget", "unclear_rise", "deviations", "min_calls"),
    *("history", "base_window", "finding_window"),
)
# The fraction of `base_window` without a turn after which data is stale: three minutes, or three slow scrapes.
_STALE = 0.6
# Grafana fills these in from the row that was clicked. A name may hold any character, so each is encoded.
_LINK_PARTS = {
    "service": "${__data.fields.service_name:percentencode}",
    "agent": "${__data.fields.agent:percentencode}",
    "tool": "${__data.fields.tool:percentencode}",
    "from": "${__from}",
    "to": "${__to}",
}
_COMPARED = "compare_by"
_HOW_TO_COMPARE = (
    "To see the rates of each version or model here, put `labels: [service.version, gen_ai.request.model]` in the "
    "agents' configuration file, and run `otel-effects dashboards --config` with that file."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("dashboards"), metavar="FOLDER", help="Default: dashboards"
    )
    add_settings(parser, _SETTINGS)


def run(args: argparse.Namespace) -> int:
    config = Config(args.config)
    for name, text in dashboard_files(read_settings(args, config), config.value("labels") or ()).items():
        write_file(args.output / name, text)
        print(args.output / name)
    return 0


def dashboard_files(settings: RuleSettings, attributes: Sequence[str] = ()) -> dict[str, str]:
    """Return each dashboard's JSON text, keyed by file name. `attributes` are the configuration's `labels`."""
    labels = list(dict.fromkeys(map(label_of, attributes)))
    return {f"{name}.json": json.dumps(_dashboard(name, settings, labels), indent=2) + "\n" for name in DASHBOARDS}


def _dashboard(name: str, settings: RuleSettings, labels: Sequence[str]) -> Any:
    template = json.loads((files(__package__) / "templates" / f"{name}.json").read_text(encoding="utf-8"))
    variables = template["templating"]["list"]
    service = next(variable for variable in variables if variable["name"] == "service")
    dashboard = _fill(template, {**_scope(settings), **_limits(settings), **_links(settings), **_comparison(labels)})
    at = variables.index(service)
    dashboard["templating"]["list"][at:at] = [
        _kept_variable(service, label, settings.selector) for label in settings.keep_label
    ]
    if not labels:
        _replace_comparison(dashboard)
    return dashboard


def _replace_comparison(dashboard: dict[str, Any]) -> None:
    """With no labels to compare by, the last row says how to get some."""
    dashboard["templating"]["list"] = [each for each in dashboard["templating"]["list"] if each["name"] != _COMPARED]
    if compared := [panel for panel in dashboard["panels"] if f"${_COMPARED}" in panel["title"]]:
        hint = {
            "id": compared[0]["id"],
            "type": "text",
            "title": "Compare versions or models",
            "gridPos": {**compared[0]["gridPos"], "w": 24, "h": 2},
            "options": {"mode": "markdown", "content": _HOW_TO_COMPARE},
        }
        dashboard["panels"] = [*(panel for panel in dashboard["panels"] if panel not in compared), hint]


def _kept_variable(service: Mapping[str, Any], label: str, selector: str) -> dict[str, Any]:
    query = f"label_values({select(TURNS.prometheus_name, selector)}, {label})"
    # "All" includes series without the label.
    return {**service, "name": label, "label": label, "query": query, "definition": query, "allValue": ".*"}


def _scope(settings: RuleSettings) -> dict[str, object]:
    kept = "".join(f', {label}=~"${label}"' for label in settings.keep_label)
    stale = settings.base_window.times(_STALE)
    longer = [window for window in map(Duration.parse, ("15m", "1h", "6h")) if window > settings.base_window]
    return {
        "name": settings.name,
        "slug": settings.slug,
        "title": settings.name.replace("_", " ").capitalize(),
        "kept": kept,
        "by_lasting": "".join(f", {label}" for label in settings.lasting_labels),
        "kept_in_url": "".join(f"&${{{label}:queryparam}}" for label in settings.keep_label),
        "scope": kept + (f", {settings.selector}" if settings.selector else ""),
        "page_severity": settings.page_severity,
        "history": str(settings.history),
        "base_window": str(settings.base_window),
        "windows": ",".join(map(str, (settings.base_window, *longer))),
        "finding_window": str(settings.finding_window),
        "finding_seconds": settings.finding_window.seconds,
        "stale": str(stale),
        "stale_seconds": stale.seconds,
    }


def _limits(settings: RuleSettings) -> dict[str, object]:
    shares = {
        "landing_objective": settings.landing_objective,
        "landing_budget": 1 - settings.landing_objective,
        "coverage_objective": settings.coverage_objective,
        "unread_budget": 1 - settings.coverage_objective,
        "structured_budget": settings.structured_budget,
        "prose_budget": settings.prose_budget,
        "lower_budget": min(settings.budgets.values()),
        "upper_budget": max(settings.budgets.values()),
        "lost_budget": settings.lost_budget,
        "tool_objective": 1 - settings.lost_budget,
        "tool_structured_budget": settings.tool_structured_budget,
        "tool_prose_budget": settings.tool_prose_budget,
        "blind_budget": settings.blind_budget,
        "unclear_rise": settings.unclear_rise,
    }
    return {
        **{name: float(literal(share)) for name, share in shares.items()},
        **{f"{name}_percent": f"{literal(100 * share)}%" for name, share in shares.items()},
        "deviations": settings.deviations,
        "min_calls": settings.min_calls,
    }


def _links(settings: RuleSettings) -> dict[str, object]:
    urls = {"Traces": settings.traces_url, "Logs": settings.logs_url}
    links = [
        {"title": title, "url": url.format_map(_LINK_PARTS), "targetBlank": True} for title, url in urls.items() if url
    ]
    return {"turn_links": links, "no_turn_links": not links}


def _comparison(labels: Sequence[str]) -> dict[str, object]:
    return {
        "labels": ",".join(labels),
        "first_label": labels[0] if labels else "",
        "by_labels": "".join(f", {label}" for label in labels),
        "labels_legend": " ".join(f"{{{{{label}}}}}" for label in labels),
    }


def _fill(node: Any, values: Mapping[str, object]) -> Any:
    if isinstance(node, dict):
        return {key: _fill(value, values) for key, value in node.items()}
    if isinstance(node, list):
        return [_fill(item, values) for item in node]
    if not isinstance(node, str):
        return node
    if whole := _MARK.fullmatch(node):
        return values[whole[1]]
    return _MARK.sub(lambda mark: str(values[mark[1]]), node)
