import json
import logging
import random
import time

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from prometheus_client.openmetrics.exposition import generate_latest as open_metrics

from otel_effects import EffectsSpanProcessor, RecordingSampler, __version__
from tests.processor.watched import BACKENDS, DONE, total
from tests.programs import wait_for

pytestmark = pytest.mark.parametrize("backend", BACKENDS)


def test_the_three_ratios(watch, backend):
    app = watch(backend)
    for status, probe in [("done", "done")] * 6 + [("done", "not_done")] * 2 + [("not_done", None)] * 2:
        app.turn(status, probe)
    assert app.total("landing_ratio") == pytest.approx(0.6)
    assert app.total("divergence_ratio") == pytest.approx(0.2)
    assert app.total("probe_failure_ratio") == pytest.approx(0.25)
    assert app.total("probe_duration_seconds_count", tool="update_ticket") == 8


def test_a_ratio_with_nothing_under_it_has_no_value(watch, backend):
    app = watch(backend)
    app.turn()
    app.turn("done", "unknown")
    assert app.total("divergence_ratio") == 0
    assert app.total("landing_ratio") is None
    assert app.total("probe_failure_ratio") is None


def test_a_ratio_ends_with_its_window(watch, backend):
    app = watch(backend, ratio_window=0.2)
    app.turn("not_done")
    wait_for("the window to pass", lambda: app.total("divergence_ratio") is None)
    assert app.total("comparisons_total") == 1


def test_series_are_born_at_zero(watch, backend):
    app = watch(backend, critical=["refund"])
    app.turn()
    assert app.total("turns_total", verdict="not_landed") == 0
    assert app.total("findings_total", tool="update_ticket", finding="lost_write") == 0
    assert app.total("findings_total", tool="refund", finding="masked_failure", critical="true") == 0
    assert app.total("last_finding_timestamp_seconds") is None


def test_a_scrape_counts_finished_turns_with_no_flush(watch, backend):
    app = watch(backend)
    app.turn("not_done")
    samples = app.samples()
    assert total(samples, "turns_total") == 1
    assert total(samples, "last_finding_timestamp_seconds") == pytest.approx(time.time(), abs=60)
    assert all({"service_name", "agent"} <= labels.keys() for _, labels, _ in samples)


def test_two_processors_share_one_outlet(watch, backend):
    app = watch(backend)
    other = TracerProvider(shutdown_on_exit=False)
    outlet = {"registry": app.registry} if app.registry else {"meter_provider": app.meters}
    other.add_span_processor(EffectsSpanProcessor(**outlet))
    app.turn()
    other.get_tracer("other").start_span("turn", attributes=DONE).end()
    other.shutdown()
    assert app.total("turns_total") == 2


@pytest.mark.parametrize("sampled", [True, False])
def test_an_exemplar_leads_to_a_trace_that_was_exported(watch, backend, sampled):
    sampler = None if sampled else RecordingSampler(ALWAYS_OFF)
    app = watch(backend, TracerProvider(sampler, shutdown_on_exit=False))
    app.turn("not_done")
    [verdict] = app.verdicts()
    if app.registry:
        found = verdict.trace_id in open_metrics(app.registry).decode()
    else:
        [findings] = [metric for metric in app.otel_metrics() if metric.name == "agent_effects.findings"]
        found = any(e.trace_id == verdict.turn.trace_id for point in findings.data.data_points for e in point.exemplars)
    assert found == sampled


@pytest.mark.parametrize("status", ["not_done", "unknown"])
def test_an_exemplar_is_one_event_however_often_the_metrics_are_read(watch, backend, status):
    app = watch(backend)
    app.turn(status, reason="empty_response" if status == "unknown" else None)
    [verdict] = app.verdicts()
    events = []
    for _ in range(3):
        if app.registry:
            samples = (sample for family in app.registry.collect() for sample in family.samples)
            events += [(s.exemplar.labels["trace_id"], s.exemplar.timestamp) for s in samples if s.exemplar]
        else:
            points = (point for metric in app.otel_metrics() for point in metric.data.data_points)
            events += [(f"{e.trace_id:032x}", e.time_unix_nano) for point in points for e in point.exemplars]
    assert [trace for trace, _ in set(events)] == [verdict.trace_id]


def test_an_empty_answer_with_no_probe_is_logged_and_warns_once_the_tool_has_answered(watch, backend, caplog):
    caplog.set_level(logging.INFO, "otel_effects.findings")
    app = watch(backend)
    for result in ("", {"ok": True}, ""):
        with app.run("I've updated the ticket."):
            app.tool("update_ticket", result)
        app.verdicts()
    app.turn("unknown", "done", reason="empty_response")
    first, _, last, _ = app.verdicts()
    lines = [(record.levelname, record.agent_effects) for record in caplog.records if hasattr(record, "agent_effects")]
    assert [(level, line["trace_id"]) for level, line in lines] == [
        ("INFO", first.trace_id),
        ("WARNING", last.trace_id),
    ]
    wanted = {"event": "agent_effects.unknown_write", "tool": "update_ticket", "reason": "empty_response"}
    assert lines[1][1].items() >= wanted.items()


def test_a_finding_is_one_log_line_without_content(watch, backend, caplog):
    app = watch(backend)
    with app.run("I've updated Ana's ticket.", **{"gen_ai.conversation.id": "c-1"}):
        with app.call("update_ticket", {"error": "Ana is locked"}, {"owner": "Ana"}) as call:
            call.set_attribute("gen_ai.tool.call.id", "call-1")
    [verdict] = app.verdicts()
    [record] = [record for record in caplog.records if record.name == "otel_effects.findings"]
    line = json.loads(record.getMessage())
    assert record.levelno == logging.WARNING
    assert line.items() >= {"finding": "masked_failure", "trace_id": verdict.trace_id, "sampled": True}.items()
    assert (line["conversation_id"], line["call_id"]) == ("c-1", "call-1")
    assert "Ana" not in record.getMessage() + repr(verdict) + str(app.samples())


@pytest.mark.parametrize("share_using_both", [0, 0.5])
@pytest.mark.slow
def test_probe_sampling_does_not_bias_the_landing_rate(watch, backend, share_using_both):
    app = watch(backend, on_verdict=None)
    chance = random.Random(1)
    # A tool's sample rate, its chance of refusing, and its chance of losing a write that it accepted.
    tools = {"always": (1.0, 0.05, 0.30), "seldom": (0.1, 0.10, 0.02)}
    turns, landed = 20_000 if backend == "prometheus" else 5_000, 0
    for _ in range(turns):
        used = list(tools) if chance.random() < share_using_both else [chance.choice(list(tools))]
        draw, all_there = chance.random(), True
        with app.span(DONE):
            for tool in used:
                rate, refuses, loses = tools[tool]
                accepted = chance.random() > refuses
                is_there = accepted and chance.random() > loses
                all_there &= is_there
                probe = ("done" if is_there else "not_done") if draw < rate else None
                app.write("done" if accepted else "not_done", probe, tool, **{"probe.sample_rate": rate})
        landed += all_there
    assert app.total("landing_ratio") == pytest.approx(landed / turns, abs=0.015 if turns == 20_000 else 0.04)
    assert app.total("turns_total") == turns


def test_the_version_is_exported_from_the_start(watch, backend):
    app = watch(backend)
    assert app.total("build_info", version=__version__) == 1
    app.turn()
    assert app.total("build_info") == app.total("build_info", version=__version__, agent="none") == 1
