"""The dashboards as files: what Grafana's schemas and linter would check, and that settings reach them."""

from __future__ import annotations

import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import pytest

from otel_effects._commands.cli import main
from otel_effects._commands.monitoring.dashboards import dashboard_files
from otel_effects._commands.monitoring.rules import rule_groups
from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._model import names
from tests.monitoring.panels import DASHBOARDS
from tests.programs import ROOT, run

pytestmark = pytest.mark.full

SCHEMAS = os.environ.get("GRAFANA_SCHEMAS", "")
TUNED = RuleSettings.parse(
    {"name": "eu_prod", "selector": 'env=~"a$|[[:alpha:]]"', "keep_label": ["cluster"], "landing_objective": 0.97}
)
TUNED_FILES = dashboard_files(TUNED, ["service.version"])
TUNED_DASHBOARDS = {name.removesuffix(".json"): json.loads(text) for name, text in TUNED_FILES.items()}
PANELS = [panel for dashboard in DASHBOARDS.values() for panel in dashboard["panels"] if "targets" in panel]


def test_the_templates_are_what_the_script_builds(tmp_path: Path) -> None:
    pytest.importorskip("grafana_foundation_sdk", reason="it needs Python 3.11")
    result = run(sys.executable, "-m", "scripts.build_dashboards", tmp_path)
    assert result.returncode == 0, result.stdout
    templates = ROOT / "otel_effects/_commands/monitoring/templates"
    built, shipped = ({path.name: path.read_text() for path in each.glob("*.json")} for each in (tmp_path, templates))
    assert built == shipped, "run python -m scripts.build_dashboards"


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_a_panel_explains_itself_and_shows_no_data_plainly(panel: dict[str, Any]) -> None:
    defaults = panel["fieldConfig"]["defaults"]
    assert panel["description"].endswith(".")
    assert not re.search(r"\d", defaults["noValue"])
    assert defaults["thresholds"]["steps"][0]["color"] in ("text", "transparent")
    assert {each["datasource"]["uid"] for each in (panel, *panel["targets"])} == {"${datasource}"}
    assert {target["instant"] for target in panel["targets"]} == {panel["type"] != "timeseries"}
    known = {metric.prometheus_name for metric in names.METRICS}
    for target in panel["targets"]:
        used = re.findall(r"(?<!:)agent_effects_\w+", target["expr"])
        assert {name.removesuffix("_bucket") for name in used} <= known
    if panel["type"] == "timeseries":
        assert defaults["custom"]["axisSoftMax"] <= 1, "a line at zero would get an axis to 100, or 10000%"


@pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=lambda each: each["uid"])
def test_a_dashboard_opens_ready_to_use_and_to_edit(dashboard: dict[str, Any]) -> None:
    assert (dashboard["editable"], dashboard["timezone"]) == (True, "browser")
    assert "id" not in dashboard, "an import would clash with the dashboard that has that id"
    assert [variable["name"] for variable in dashboard["templating"]["list"] if "current" not in variable] == []
    (siblings,) = dashboard["links"]
    assert (siblings["tags"], siblings.get("placement")) == (dashboard["tags"], None)


@pytest.mark.parametrize("dashboard", [*DASHBOARDS.values(), *TUNED_DASHBOARDS.values()], ids=lambda each: each["uid"])
def test_panels_tile_the_grid_and_use_only_declared_variables(dashboard: dict[str, Any]) -> None:
    boxes = [panel["gridPos"] for panel in dashboard["panels"]]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]
    used = set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(dashboard)))
    assert used == {variable["name"] for variable in dashboard["templating"]["list"]}
    assert used >= {"datasource", "service", "agent", "tool"}


def _written(folder: Path, *options: str) -> dict[str, Any]:
    assert main(["dashboards", "-o", str(folder), *options]) == 0
    return json.loads((folder / "overview.json").read_text())


def test_labels_of_the_configuration_can_be_compared_and_without_them_a_panel_says_how(tmp_path: Path) -> None:
    (tmp_path / "effects.yaml").write_text("labels: [service.version, gen_ai.request.model]")
    labelled, plain = _written(tmp_path, "--config", str(tmp_path / "effects.yaml")), DASHBOARDS["overview"]
    choice = labelled["templating"]["list"][-1]
    assert (choice["query"], choice["current"]["value"]) == ("service_version,gen_ai_request_model", "service_version")
    assert "text" not in [panel["type"] for panel in labelled["panels"]]
    assert "labels: [service.version" in plain["panels"][-1]["options"]["content"]
    assert "compare_by" not in json.dumps(plain)


def test_link_options_become_links_and_with_none_their_column_goes(tmp_path: Path) -> None:
    def links_and_hidden(*options: str) -> tuple[dict[str, str], list[str]]:
        (table,) = (it for it in _written(tmp_path, *options)["panels"] if it["title"].startswith("Tools, worst"))
        (column,) = (it for it in table["fieldConfig"]["overrides"] if it["matcher"]["options"] == "Its turns")
        (links,) = (it["value"] for it in column["properties"] if it["id"] == "links")
        layout = table["transformations"][-1]["options"]
        hidden = [layout["renameByName"].get(field) for field, out in layout["excludeByName"].items() if out]
        return {link["title"]: link["url"] for link in links}, hidden

    links, hidden = links_and_hidden("--traces-url=", "--logs-url=/explore?q=%7B{tool}%7D&from={from}")
    assert links == {"Logs": "/explore?q=%7B${__data.fields.tool:percentencode}%7D&from=${__from}"}
    assert "Its turns" not in hidden
    links, hidden = links_and_hidden("--traces-url=")
    assert (links, "Its turns" in hidden) == ({}, True)


def test_the_manuals_example_links_are_accepted_and_hold_valid_json() -> None:
    examples = re.findall(r"^  (\w+_url): '(.+)'$", (ROOT / "docs/operate/dashboards.md").read_text(), re.M)
    assert [name for name, _ in examples] == ["traces_url", "logs_url"]
    for name, url in examples:
        filled = getattr(RuleSettings.parse({name: url}), name).format_map(defaultdict(lambda: "1"))
        (pane,) = json.loads(parse_qs(urlsplit(filled).query)["panes"][0]).values()
        assert pane["range"] == {"from": "1", "to": "1"}


def test_settings_reach_every_query_as_text() -> None:
    promql_parser = pytest.importorskip("promql_parser")
    selectors = []

    def collect(node: object) -> None:
        node = getattr(node, "vector_selector", node)
        if isinstance(node, promql_parser.VectorSelector):
            selectors.append((node.name, {matcher.name: matcher.value for matcher in node.matchers.matchers}))
        for child in (*getattr(node, "args", ()), *(getattr(node, side, None) for side in ("expr", "lhs", "rhs"))):
            if child is not None:
                collect(child)

    for dashboard in TUNED_DASHBOARDS.values():
        targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
        for target in (*targets, *dashboard["annotations"]["list"]):
            query = re.sub(r"\$(__\w+|now_window)", "5m", target["expr"]).replace("$compare_by", "service_version")
            collect(promql_parser.parse(query))
    assert len(selectors) > len(PANELS)
    for name, matchers in selectors:
        if name != "fleet:eu_prod_rules:timestamp":
            assert matchers["cluster"] == "$cluster"
            assert {"service_name", "agent"} <= set(matchers)
            assert matchers.get("rule_set") == "eu_prod" if name == "ALERTS" else matchers["env"] == "a$|[[:alpha:]]"
    landing = TUNED_DASHBOARDS["overview"]["panels"][1]["targets"][0]["expr"]
    assert "Below 97%" in landing
    assert "(0.03 * sum" in landing


def test_the_series_that_shows_that_the_rules_run_is_one_that_they_record() -> None:
    (clock,) = set(re.findall(r"fleet:[\w:]+", json.dumps(TUNED_DASHBOARDS)))
    assert clock in [rule.get("record") for group in rule_groups(TUNED) for rule in group["rules"]]


def _validate(instance: object, schema_name: str, definition: str) -> None:
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads(Path(SCHEMAS, f"{schema_name}.jsonschema.json").read_text())
    if schema_name == "dashboard":
        # The schema wants an object for these, where Grafana itself writes names, units and widths.
        schema["definitions"]["MatcherConfig"]["properties"]["options"] = {}
        schema["definitions"]["DynamicConfigValue"]["properties"]["value"] = {}
    jsonschema.Draft7Validator({**schema, "$ref": f"#/definitions/{definition}"}).validate(instance)


# The schemas are Grafana's and not part of this repository, so CI cannot be held to them.
if SCHEMAS:

    @pytest.mark.parametrize("name", DASHBOARDS)
    @pytest.mark.parametrize("dashboards", [DASHBOARDS, TUNED_DASHBOARDS], ids=["default", "tuned"])
    def test_dashboards_pass_grafanas_schemas(dashboards: dict[str, Any], name: str) -> None:
        units = json.loads(Path(SCHEMAS, "units.jsonschema.json").read_text())["definitions"].values()
        _validate(dashboards[name], "dashboard", "Dashboard")
        for panel in dashboards[name]["panels"]:
            defaults = panel.get("fieldConfig", {}).get("defaults", {})
            assert defaults.get("unit", "short") in {unit["const"] for unit in units}
            _validate(panel["options"], panel["type"], "Options")
            if "custom" in defaults:
                _validate(defaults["custom"], panel["type"], "FieldConfig")
            for target in panel.get("targets", ()):
                _validate(target, "prometheus", "Dataquery")
