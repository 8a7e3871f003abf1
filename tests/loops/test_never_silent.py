"""A set-up that measures nothing says so, with the fix."""

import pytest

import otel_effects
from otel_effects._pipeline import setup_check
from tests.loops.loop import Loop
from tests.processor.watched import total
from tests.programs import wait_for


@pytest.mark.parametrize(
    ("attributes", "fix"),
    [
        ({"gen_ai.operation.name": "chat"}, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        ({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}, "Trace the model calls too"),
        ({"acme.tool.name": "refund"}, "Spans from test follow a convention that is not known"),
    ],
)
def test_spans_with_no_turn_are_reported_with_no_flush(watch, caplog, monkeypatch, attributes, fix):
    assert setup_check.WAIT_SECONDS < 60
    monkeypatch.setattr(setup_check, "WAIT_SECONDS", 0.05)
    app = watch()
    app.start(attributes).end()
    wait_for("the warning", lambda: "but no turn" in caplog.text)
    assert fix in caplog.text
    assert total(app.samples(), "setup_problems", problem="no_turns") == 1
    Loop(app.tracer).call().reply()
    assert app.total("setup_problems", problem="no_turns") == 0


def test_a_flush_does_not_wait_to_say_it(watch, caplog):
    app = watch("otel")
    Loop(app.tracer, tools=None).reply("A summary.")
    assert app.total("setup_problems", problem="no_turns") == 1
    assert caplog.text.count("only summarises") == 1


def test_nothing_is_said_of_ordinary_spans_or_while_the_first_turn_is_open(watch, caplog):
    app = watch()
    app.start({"http.request.method": "GET"}).end()
    with app.run("Done."):
        app.tool("update_ticket", "ok")
        assert app.total("setup_problems") is None
    assert app.total("setup_problems") is None
    assert "setup_problems" not in caplog.text


@pytest.mark.parametrize("setting", ["critical", "writes"])
def test_a_name_that_fits_no_tool_is_reported_with_the_nearest(watch, caplog, setting):
    app = watch(**{setting: ["sendEmails", "update_*", "get_ticket"]})
    Loop(app.tracer).reply("Hello.")
    assert app.total("setup_problems", problem="unmatched_name") == 1
    assert f"'sendEmails' in {setting} matches no tool" in caplog.text
    assert "The nearest is 'send_email'" in caplog.text
    Loop(app.tracer).call(tool="sendEmails").reply()
    assert app.total("setup_problems", problem="unmatched_name") == 0


def test_a_probe_by_a_name_that_fits_no_tool_is_reported(watch, caplog):
    app = watch()
    probes = otel_effects.ProbeProcessor({"update_tickets": otel_effects.Probe(lambda id: {}, dict)})
    app.provider.add_span_processor(probes)
    Loop(app.tracer).call().reply()
    app.judged()
    assert "'update_tickets' in probes matches no tool" in caplog.text
    assert "The nearest is 'update_ticket'" in caplog.text


def test_a_decorated_tool_counts_as_offered(watch, caplog):
    @otel_effects.effect
    def void_invoice(id): ...

    app = watch(critical=["void_invoice"])
    app.turn()
    app.judged()
    assert "void_invoice" not in caplog.text


def test_a_span_that_leaves_turns_unsure_is_named(watch, caplog):
    app = watch()
    with app.span({"turn_claim.status": "done"}):
        app.start({"acme.tool.name": "refund"}).end()
    assert app.total("setup_problems", problem="unknown_spans") == 1
    assert "A turn has a span from test" in caplog.text
