"""The `labels` setting: attributes that become metric labels, within caps."""

import subprocess
import sys
from collections import Counter

import pytest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

from otel_effects import EffectsSpanProcessor
from otel_effects._export.metrics import store
from otel_effects._model import names
from tests.processor.watched import BACKENDS, DONE, scraped, total

MODEL = "gen_ai.request.model"


def turn(app, model, *args, **options):
    with app.span({**DONE, MODEL: model} if model else DONE):
        app.write(*args, **options)


def by_model(app, metric, **labels):
    app.verdicts()
    totals = Counter()
    for name, has, value in app.samples():
        if name == f"agent_effects_{metric}" and labels.items() <= has.items():
            totals[has[names.label_of(MODEL) if app.registry else MODEL]] += value
    return dict(totals)


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_rate_can_be_told_by_version_and_model(watch, backend, tmp_path):
    (config := tmp_path / "config.yaml").write_text(f"labels: [service.version, {MODEL}]")
    provider = TracerProvider(resource=Resource({"service.version": "1.4"}), shutdown_on_exit=False)
    app = watch(backend, provider, config=config)
    turn(app, "small", "done", "done")
    turn(app, "small", "not_done")
    turn(app, "large", "done", "not_done")
    turn(app, None)
    assert by_model(app, "divergence_ratio") == {"small": 0.5, "large": 0, "none": 0}
    assert by_model(app, "landing_ratio") == {"small": 0.5, "large": 0}
    assert by_model(app, "findings_total", finding="lost_write") == {"small": 0, "large": 1, "none": 0}
    assert app.total("turns_total", **{"service_version" if app.registry else "service.version": "1.4"}) == 4


@pytest.mark.parametrize("backend", BACKENDS)
def test_too_many_values_fold_into_other_and_cost_no_tool_its_name(watch, backend):
    app = watch(backend, labels=[MODEL])
    tools = [f"update_thing_{number}" for number in range(60)]
    for model in range(14):
        for tool in tools:
            turn(app, f"model-{model}", "not_done", tool=tool)
    turns = by_model(app, "turns_total")
    assert (len(turns), sum(turns.values())) == (12 if app.registry else 10, 14 * 60)
    samples = app.samples()
    assert {total(samples, "findings_total", tool=tool, finding="masked_failure") for tool in tools} == {14}
    assert total(samples, "dropped_total", reason="label_overflow") == turns["other"]


def test_labels_never_take_a_metric_to_the_sdk_s_limit_of_series(watch):
    app = watch("otel", labels=[MODEL])
    outcomes = [("not_done",), ("done", "not_done"), ("not_done", "done"), ("done", "unknown"), ("unknown",)]
    for model in range(6):
        for number in range(84):
            for outcome in outcomes:
                turn(app, f"model-{model}", *outcome, tool=f"update_thing_{number}")
    assert app.total("writes_total") == 6 * 84 * 5
    assert all("service_name" in labels for _, labels, _ in app.samples())


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_value_that_is_no_longer_seen_gives_up_its_place_where_a_series_can_go(watch, backend, monkeypatch):
    monkeypatch.setattr(store, "_IDLE_SECONDS", 0)
    app = watch(backend, labels=[MODEL])
    for model in range(13):
        turn(app, f"model-{model}")
        app.verdicts()
    wanted = [f"model-{n}" for n in range(2, 13)] if app.registry else [*(f"model-{n}" for n in range(11)), "other"]
    assert list(by_model(app, "turns_total")) == wanted


def test_multiprocess_mode_has_the_labels_too(tmp_path):
    program = f"""
from opentelemetry.sdk.trace import TracerProvider
from prometheus_client import CollectorRegistry, generate_latest, multiprocess
from otel_effects import EffectsSpanProcessor
provider, registry = TracerProvider(), CollectorRegistry()
provider.add_span_processor(EffectsSpanProcessor(registry=CollectorRegistry()))
for model in "aab":
    provider.get_tracer("t").start_span("turn", attributes={{"turn_claim.status": "none", "{MODEL}": model}}).end()
provider.force_flush()
multiprocess.MultiProcessCollector(registry)
print(generate_latest(registry).decode())
"""
    environment = {"PROMETHEUS_MULTIPROC_DIR": str(tmp_path), "OTEL_EFFECTS_LABELS": MODEL}
    text = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True).stdout
    assert [total(scraped(text), "turns_total", gen_ai_request_model=model) for model in "ab"] == [2, 1]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["service.name"], "would be the label service_name, which is in use"),
        (["tool"], "in use"),
        (["a.b", "a_b"], "in use"),
        (["2nd"], "cannot be a label"),
        (["service.*"], "cannot be a label"),
        (list("abcde"), "at most 4"),
    ],
)
def test_a_name_that_cannot_be_a_label_is_refused(labels, cause):
    with pytest.raises(ValueError, match=cause):
        EffectsSpanProcessor(labels=labels)
