"""The dashboards as files: what Grafana's schemas and linter would check, and that settings reach them."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import pytest

from otel_effects._commands.monitoring.dashboards import dashboard_files
from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._model import names
from tests.monitoring.panels import DASHBOARDS
from tests.programs import ROOT, run

pytestmark = pytest.mark.full

SCHEMAS = os.environ.get("GRAFANA_SCHEMAS", "")
TUNED = RuleSettings.parse(
    {"name": "eu_prod", "selector": 'env=~"a$|[[:alpha:]]"', "keep_label": ["cluster"], "landing_objective": 0.97}
)
TUNED_DASHBOARDS = {name.removesuffix(".json"): json.loads(text) for name, text in dashboard_files(TUNED).items()}
PANELS = [panel for dashboard in DASHBOARDS.values() for panel in dashboard["panels"]]


def test_the_templates_are_what_the_script_builds(tmp_path: Path) -> None:
    pytest.importorskip("grafana_foundation_sdk", reason="it needs Python 3.11")
    result = run(sys.executable, "-m", "scripts.build_dashboards", tmp_path)
    assert result.returncode == 0, result.stdout
    templates = ROOT / "otel_effects/_commands/monitoring/templates"
    built, shipped = ({path.name: path.read_text() for path in folder.iterdir()} for folder in (tmp_path, templates))
    assert built == shipped, "run python -m scripts.build_dashboards"


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_a_panel_explains_itself_and_shows_no_data_plainly(panel: dict[str, Any]) -> None:
    defaults = panel["fieldConfig"]["defaults"]
    assert panel["description"].endswith(".")
    assert defaults["unit"]
    assert not re.search(r"\d", defaults["noValue"])
    assert defaults["thresholds"]["steps"][0] == {"color": "text", "value": None}
    assert {each["datasource"]["uid"] for each in (panel, *panel["targets"])} == {"${datasource}"}
    assert {target["instant"] for target in panel["targets"]} == {panel["type"] != "timeseries"}
    known = {metric.prometheus_name for metric in names.METRICS}
    for target in panel["targets"]:
        assert {name.removesuffix("_bucket") for name in re.findall(r"agent_effects_\w+", target["expr"])} <= known
        assert set(re.findall(r"\[(.*?)\]", target["expr"])) <= {"$__range", "$__rate_interval"}


@pytest.mark.parametrize("dashboard", [*DASHBOARDS.values(), *TUNED_DASHBOARDS.values()], ids=lambda each: each["uid"])
def test_panels_tile_the_grid_and_use_only_declared_variables(dashboard: dict[str, Any]) -> None:
    boxes = [panel["gridPos"] for panel in dashboard["panels"]]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]
    used = set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(dashboard)))
    assert used == {variable["name"] for variable in dashboard["templating"]["list"]}
    assert used >= {"datasource", "service", "agent", "tool"}


@pytest.mark.parametrize("dashboards", [DASHBOARDS, TUNED_DASHBOARDS], ids=["default", "tuned"])
def test_one_click_leads_from_the_overview_to_a_tool(dashboards: dict[str, Any]) -> None:
    (faults,) = (panel for panel in dashboards["overview"]["panels"] if panel["title"] == "Tools at fault")
    (link,) = faults["fieldConfig"]["defaults"]["links"]
    assert link["url"].startswith(f"/d/{dashboards['tools']['uid']}?")
    assert link["url"].endswith("&var-tool=${__field.labels.tool:percentencode}")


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

    for panel in (panel for dashboard in TUNED_DASHBOARDS.values() for panel in dashboard["panels"]):
        for target in panel["targets"]:
            collect(promql_parser.parse(re.sub(r"\$__\w+", "5m", target["expr"])))
    assert len(selectors) > len(PANELS)
    for name, matchers in selectors:
        assert matchers["cluster"] == "$cluster"
        assert {"service_name", "agent"} <= set(matchers)
        assert matchers.get("rule_set") == "eu_prod" if name == "ALERTS" else matchers["env"] == "a$|[[:alpha:]]"
    landing = TUNED_DASHBOARDS["overview"]["panels"][0]["fieldConfig"]["defaults"]["thresholds"]["steps"]
    assert landing[-1] == {"color": "green", "value": 0.97}


def _validate(instance: object, schema_name: str, definition: str) -> None:
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads(Path(SCHEMAS, f"{schema_name}.jsonschema.json").read_text())
    jsonschema.Draft7Validator({**schema, "$ref": f"#/definitions/{definition}"}).validate(instance)


# The schemas are Grafana's and not part of this repository, so CI cannot be held to them.
if SCHEMAS:

    @pytest.mark.parametrize("name", DASHBOARDS)
    @pytest.mark.parametrize("dashboards", [DASHBOARDS, TUNED_DASHBOARDS], ids=["default", "tuned"])
    def test_dashboards_pass_grafanas_schemas(dashboards: dict[str, Any], name: str) -> None:
        units = json.loads(Path(SCHEMAS, "units.jsonschema.json").read_text())["definitions"].values()
        _validate(dashboards[name], "dashboard", "Dashboard")
        for panel in dashboards[name]["panels"]:
            defaults = panel["fieldConfig"]["defaults"]
            assert defaults["unit"] in {unit["const"] for unit in units}
            _validate(panel["options"], panel["type"], "Options")
            if "custom" in defaults:
                _validate(defaults["custom"], panel["type"], "FieldConfig")
            for target in panel["targets"]:
                _validate(target, "prometheus", "Dataquery")
