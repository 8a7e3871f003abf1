"""The recordings, after what a collector, a store or a careless application may do to them."""

import copy
import json
import random

import pytest

from otel_effects._conventions import read_span, role_while_open
from otel_effects._otlp.from_json import spans_from_json
from tests.recordings import recordings
from tests.turns import judge_request

FRAMEWORKS = sorted({name.partition("/")[0] for name in recordings()})
ODD = (None, True, 7, "", "x", [], {}, [[]], [None], [{}], {"type": []}, {"role": {}}, [{"content": 7}])


def requests_of(framework):
    return {name: one.request for name, one in recordings().items() if name.startswith(f"{framework}/")}


def outcome(request):
    return [(one.verdict, sorted(finding.kind for finding in one.findings)) for one in judge_request(request)]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_verdicts_do_not_depend_on_the_scopes_name(framework):
    changed = {}
    for name, request in requests_of(framework).items():
        renamed = copy.deepcopy(request)
        for resource in renamed["resourceSpans"]:
            for scope in resource["scopeSpans"]:
                scope["scope"] = {"name": "another"}
        if outcome(renamed) != outcome(request):
            changed[name] = outcome(renamed), outcome(request)
    # The span that holds this hand-off has no attribute to be known by.
    changed.pop("google_adk-native_legacy/handoff", None)
    assert changed == {}


def damaged(value, chance):
    """The value with one part replaced, at any depth, also inside JSON text."""
    if isinstance(value, str) and value.startswith(("[{", '{"')) and chance.random() < 0.9:
        try:
            return json.dumps(damaged(json.loads(value), chance))
        except ValueError:
            return value[: chance.randrange(len(value))]
    if value and isinstance(value, dict | list) and chance.random() < 0.85:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = damaged(value[key], chance)
        return value
    return copy.deepcopy(chance.choice(ODD))


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_span_with_odd_values_is_still_read(framework):
    chance = random.Random(framework)
    for request in requests_of(framework).values():
        for span in spans_from_json(request):
            whole = span.attributes
            for _ in range(6):
                span.attributes = {k: damaged(v, chance) if chance.random() < 0.3 else v for k, v in whole.items()}
                role_while_open(span)
                assert read_span(span).key == span.key
