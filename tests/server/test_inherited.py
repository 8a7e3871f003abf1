"""`keep` takes attributes from the spans above a turn, in the same way at every entry point."""

import time

import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from otel_effects._commands.shared.inputs import Inputs
from otel_effects._common.settings import Settings
from tests.processor.watched import DONE, Watched
from tests.server.rig import Bench

ID = "customer.id"


def in_a_request(app):
    with app.span({ID: "c-1"}):
        app.turn()


def beneath_ordinary_spans(app):
    with app.span({ID: "c-1"}), app.span(), app.span():
        app.turn()


def set_after_the_turn(app):
    with app.span() as request:
        with app.span():
            app.turn()
        request.set_attribute(ID, "c-1")


def judged_while_the_request_is_open(app):
    with app.span() as request, app.span():
        request.set_attribute(ID, "c-1")
        app.turn()
        app.verdicts()


def seen_open_and_then_ended(app):
    with app.span({ID: "c-1"}), app.span():
        app.verdicts()
        app.turn()


def after_the_response(app):
    with app.span({ID: "c-1"}) as request:
        pass
    app.verdicts()
    time.sleep(0.001)
    with trace.use_span(request):
        app.turn()


def nearest_wins(app):
    with app.span({ID: "far"}), app.span({ID: "c-1"}):
        app.turn()


def the_turns_own_wins(app):
    with app.span({ID: "far"}), app.span({**DONE, ID: "c-1"}):
        app.write()


def one_trace_for_several_customers(app):
    with app.span():
        for attributes in ({ID: "c-1"}, {}, {ID: "c-2"}):
            with app.span(attributes):
                app.turn()


SHAPES = {
    **dict.fromkeys([in_a_request, beneath_ordinary_spans, set_after_the_turn, after_the_response], ("c-1",)),
    **dict.fromkeys([judged_while_the_request_is_open, seen_open_and_then_ended], ("c-1",)),
    **dict.fromkeys([nearest_wins, the_turns_own_wins], ("c-1",)),
    one_trace_for_several_customers: ("c-1", None, "c-2"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_turn_has_the_id_of_its_own_request(shape, tmp_path):
    app, exporter = Watched(keep=[ID]), InMemorySpanExporter()
    app.provider.add_span_processor(SimpleSpanProcessor(exporter))
    shape(app)
    assert tuple(verdict.turn.kept.get(ID) for verdict in app.verdicts()) == SHAPES[shape]
    app.provider.shutdown()

    spans = exporter.get_finished_spans()
    for order in (spans, spans[::-1]):
        (path := tmp_path / "traces.pb").write_bytes(encode_spans(order).SerializeToString())
        verdicts = Inputs([str(path)], Settings(keep=[ID]), skip_bad=False, progress=False).verdicts()
        assert tuple(verdict.turn.kept.get(ID) for verdict in verdicts) == SHAPES[shape]

    # A server does not hold the spans of a trace that has shown no agent yet.
    for batches in [[spans]] + [[[span] for span in spans]] * (shape is not after_the_response):
        bench = Bench(labels=[ID])
        for batch in batches:
            bench.post(encode_spans(batch).SerializeToString())
        assert bench.final_counts().by("turns_total", "customer_id") == {each or "none": 1 for each in SHAPES[shape]}
