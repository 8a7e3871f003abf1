"""The series that the rules stand on, as the real processor emits them."""

from __future__ import annotations

import re

import pytest
from opentelemetry.sdk.metrics import MeterProvider
from prometheus_client import REGISTRY

from otel_effects import EffectsSpanProcessor
from otel_effects._commands.monitoring.ratios import Selection
from otel_effects._commands.monitoring.recording_rules import RecordingRules
from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._model import names
from tests.monitoring.turns import CRITICAL_TOOL, SMALL_TOOL, Series, Turn, exposed, play, series_of
from tests.programs import ROOT

pytestmark = pytest.mark.full

TURNS = [
    Turn(probe="done", probe_seconds=0.3, sample_rate=0.1, corrections=1),
    Turn(SMALL_TOOL, answers=("empty_response",), probe="not_done"),
    Turn(CRITICAL_TOOL, basis="prose", answers=()),
    Turn(CRITICAL_TOOL, claim="maybe", answers=("timeout", "error"), end="budget"),
]


def _comparable(series: dict[Series, float]) -> dict[Series, float]:
    """Without the time of a finding, and without the labels that name the library."""
    return {
        (name, tuple(label for label in labels if not label[0].startswith("otel_scope_"))): (
            1 if name == names.LAST_FINDING.prometheus_name else value
        )
        for (name, labels), value in series.items()
    }


@pytest.mark.parametrize("turn", TURNS)
def test_the_otel_exporter_serves_the_same_series_as_a_registry(turn: Turn) -> None:
    exporter = pytest.importorskip("opentelemetry.exporter.prometheus")
    meters = MeterProvider([exporter.PrometheusMetricReader()], shutdown_on_exit=False)
    processor = EffectsSpanProcessor(meter_provider=meters, critical=[CRITICAL_TOOL])
    try:
        play(turn, processor)
        assert _comparable(series_of(REGISTRY.collect())) == pytest.approx(_comparable(exposed(turn)))
    finally:
        processor.shutdown()
        meters.shutdown()


@pytest.mark.parametrize("answer", ["done", "error", "timeout", "empty_response"])
@pytest.mark.parametrize("probe", ["done", "not_done", "unknown"])
def test_what_a_page_counts_is_born_at_zero_by_a_healthy_turn(answer: str, probe: str) -> None:
    troubled = exposed(Turn(answers=(answer,), probe=probe))
    born_late = {name for name, _ in troubled.keys() - exposed(Turn()).keys()}
    assert born_late <= {names.LAST_FINDING.prometheus_name, names.TURN_FIELDS.prometheus_name}


def test_the_docs_say_how_many_series_to_expect() -> None:
    page = (ROOT / "docs/operate/deploy.md").read_text()
    service, agent, tool = (int(n) for n in re.findall(r"^\| (?:Service|Agent|Write tool).*?\| (\d+)", page, re.M))
    # The critical tool is declared, so it has its series before its first call.
    with_one_tool, with_two = (len(exposed(Turn(name))) for name in (CRITICAL_TOOL, SMALL_TOOL))
    assert with_two - with_one_tool == pytest.approx(tool, rel=0.2)
    assert sum(("agent", names.NONE) in labels for _, labels in exposed(Turn())) == pytest.approx(service, rel=0.2)
    assert with_one_tool + len(names.RATIOS) == pytest.approx(service + agent + tool, rel=0.1)


def test_an_alert_can_count_a_metric_that_has_no_rule_group_of_its_own() -> None:
    rules = RecordingRules(RuleSettings())
    query = rules.count(Selection(names.CORRECTIONS), rules.settings.base_window)
    (recorded,) = (name for name, rule in rules.groups["turns"].items() if names.CORRECTIONS.prometheus_name in rule)
    assert recorded in query
