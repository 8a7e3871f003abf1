"""Span order, repeats and interleaving never change a verdict."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_effects._common.settings import Settings
from otel_effects._join import FlushMode, JoinPolicy
from otel_effects._otlp.from_json import spans_from_json
from otel_effects._pipeline.engine import Engine
from tests.processor.test_table import ROWS, groups
from tests.processor.watched import Watched, summary
from tests.recordings import recordings


def judged(spans, *, lossless=True):
    engine = Engine(Settings(), lambda *drop: None, JoinPolicy.for_files(Settings(), lossless=lossless))
    for span in spans:
        engine.add(span, 0.0)
    return [(verdict.span_id, verdict.end, summary(verdict)) for verdict in engine.verdicts(0.0, FlushMode.FINAL)]


def disordered(data, spans):
    return data.draw(st.permutations(spans + data.draw(st.lists(st.sampled_from(spans), max_size=5))))


def tagged_turn(row, number, trace):
    """A turn, an ordinary span, a write and a probe, each beneath the last."""
    claim, effect, probe = groups(row)
    spans = [
        {
            "traceId": f"{trace:032x}",
            "spanId": f"{number * 10 + depth + 1:016x}",
            "parentSpanId": f"{number * 10 + depth if depth else 999:016x}",
            "startTimeUnixNano": 100 * number + depth + 1,
            "endTimeUnixNano": 100 * number + 50 - depth,
            "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in tags.items()],
        }
        for depth, tags in enumerate([claim, {}, effect, probe])
    ]
    return spans_from_json({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


@given(st.lists(st.tuples(st.sampled_from(ROWS), st.integers(1, 2)), min_size=1, max_size=6), st.data())
def test_tagged_turns(turns, data):
    spans = [span for number, (row, trace) in enumerate(turns) for span in tagged_turn(row, number, trace)]
    expected = [" ".join([row["verdict"], *sorted(row["findings"].split())]) for row, _ in turns]
    assert [words for _, _, words in judged(disordered(data, spans))] == expected


@given(st.sampled_from(sorted(recordings())), st.booleans(), st.data())
def test_recorded_turns(name, lossless, data):
    spans = spans_from_json(recordings()[name].request)
    assert judged(disordered(data, spans), lossless=lossless) == judged(spans, lossless=lossless)


TAGS = st.fixed_dictionaries(
    {},
    optional={
        "turn_claim.status": st.sampled_from(["done", "not_done", "finished"]),
        "turn_effect.status": st.sampled_from(["done", "not_done"]),
        "probe.status": st.sampled_from(["done", "not_done"]),
    },
)
DETAILS = st.sampled_from(
    [{}] * 6
    + [{"turn_effect.operation_id": name} for name in "ab"]
    + [{"gen_ai.agent.name": "inner"}, {"agent_effects.turn.writes": 2}, {"turn_effect.actor": "harness"}]
)
USUAL = [{"turn_effect.status": "done"}, {"turn_effect.status": "not_done"}, {"probe.status": "not_done"}]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 9), st.one_of(st.sampled_from(USUAL), TAGS), DETAILS), max_size=4))
@pytest.mark.slow
def test_a_turn_is_judged_alike_whether_or_not_the_worker_saw_it_open(tree):
    def run(seen_open):
        app = Watched()
        spans = [app.start({"turn_claim.status": "done"})]
        for parent, tags, details in tree:
            spans.append(app.start({**tags, **details}, spans[parent % len(spans)]))
        if seen_open:
            app.provider.force_flush()
        for span in reversed(spans):
            span.end()
        app.provider.shutdown()
        return app.judged(), [sample for sample in app.samples() if "seconds" not in sample[0]]

    assert run(seen_open=True) == run(seen_open=False)
