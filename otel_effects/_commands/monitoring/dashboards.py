"""`otel-effects dashboards`: fill settings into the `@{name}` marks of templates made by scripts/build_dashboards.

The templates are built in advance so that users need no Grafana SDK.
"""

import argparse
import json
import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from otel_effects._commands.monitoring import write_file
from otel_effects._commands.monitoring.promql import select
from otel_effects._commands.monitoring.settings import RuleSettings, add_settings, read_settings
from otel_effects._model.names import TURNS

DASHBOARDS = ("overview", "tools", "trust")
_MARK = re.compile(r"@\{(\w+)\}")
# The settings that change a dashboard, and so have an option here.
_SETTINGS = (
    *("name", "selector", "keep_label", "landing_objective", "coverage_objective"),
    *("structured_budget", "prose_budget", "lost_budget", "blind_budget"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("dashboards"), metavar="FOLDER", help="Default: dashboards"
    )
    add_settings(parser, _SETTINGS)


def run(args: argparse.Namespace) -> int:
    for name, text in dashboard_files(read_settings(args)).items():
        write_file(args.output / name, text)
        print(args.output / name)
    return 0


def dashboard_files(settings: RuleSettings) -> dict[str, str]:
    """Return each dashboard's JSON text, keyed by file name."""
    return {f"{name}.json": json.dumps(_dashboard(name, settings), indent=2) + "\n" for name in DASHBOARDS}


def _dashboard(name: str, settings: RuleSettings) -> Any:
    template = json.loads((files(__package__) / "templates" / f"{name}.json").read_text(encoding="utf-8"))
    variables = template["templating"]["list"]
    service = next(variable for variable in variables if variable["name"] == "service")
    dashboard = _fill(template, _values(settings))
    at = variables.index(service)
    dashboard["templating"]["list"][at:at] = [
        _kept_variable(service, label, settings.selector) for label in settings.keep_label
    ]
    return dashboard


def _kept_variable(service: Mapping[str, Any], label: str, selector: str) -> dict[str, Any]:
    query = f"label_values({select(TURNS.prometheus_name, selector)}, {label})"
    # "All" includes series without the label.
    return {**service, "name": label, "label": label, "query": query, "definition": query, "allValue": ".*"}


def _values(settings: RuleSettings) -> dict[str, str | float]:
    kept = "".join(f', {label}=~"${label}"' for label in settings.keep_label)
    return {
        "name": settings.name,
        "slug": settings.slug,
        "title": settings.name.replace("_", " ").capitalize(),
        "kept": kept,
        "kept_in_url": "".join(f"&${{{label}:queryparam}}" for label in settings.keep_label),
        "scope": kept + (f", {settings.selector}" if settings.selector else ""),
        "landing_objective": settings.landing_objective,
        "coverage_objective": settings.coverage_objective,
        "lower_budget": min(settings.budgets.values()),
        "upper_budget": max(settings.budgets.values()),
        "lost_budget": settings.lost_budget,
        "blind_budget": settings.blind_budget,
    }


def _fill(node: Any, values: Mapping[str, str | float]) -> Any:
    if isinstance(node, dict):
        return {key: _fill(value, values) for key, value in node.items()}
    if isinstance(node, list):
        return [_fill(item, values) for item in node]
    if not isinstance(node, str):
        return node
    if whole := _MARK.fullmatch(node):
        return values[whole[1]]
    return _MARK.sub(lambda mark: str(values[mark[1]]), node)
