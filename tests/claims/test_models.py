"""The shipped weights, and the sentences that they are built from."""

import gzip
import json
import sys
from math import exp

import pytest

from otel_effects._classify.claims.models import model
from otel_effects._classify.claims.models.features import BIAS
from otel_effects._classify.claims.models.linear import SCALE, ZERO, LinearModel
from scripts.train_claims.examples import LABELS, WEIGHTS, digest_of, expanded, lines_of, sources
from tests.programs import run


@pytest.mark.parametrize("name", sources())
def test_the_weights_are_those_of_the_sentences(name):
    stored = json.loads(gzip.decompress((WEIGHTS / f"{name}.json.gz").read_bytes()))
    assert stored["digest"] == digest_of(sources()[name]), "run `make model`"
    assert tuple(model(name).labels) == LABELS.get(name.partition("-")[2], tuple(stored["labels"]))


def test_the_weights_are_small_and_none_is_left_over():
    assert {path.name for path in WEIGHTS.iterdir()} == {f"{name}.json.gz" for name in sources()}
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 3_000_000


def test_a_model_is_loaded_only_when_a_message_needs_it():
    program = """
from otel_effects import EffectsSpanProcessor
from otel_effects._classify.claims.models import model
from tests.claims.builders import ok, reading
print(model.cache_info().currsize)
reading("I have sent the report.", ok("send_report"))
print(model.cache_info().currsize)
"""
    assert run(sys.executable, "-c", program).stdout.split() == ["0", "2"]


def test_the_packed_sum_is_a_softmax_over_negative_and_positive_weights():
    rows = {BIAS: (3, -3, 0), "<a>": (-128, 127, 5), "a a": (-7, 0, 9)}
    linear = LinearModel("xyz", list(rows), bytes(ZERO + weight for row in rows.values() for weight in row))
    odds = [exp((bias + 2 * word + pair) / SCALE) for bias, word, pair in zip(*rows.values(), strict=True)]
    assert linear.probabilities(["a", "a"]) == pytest.approx([each / sum(odds) for each in odds])


def test_a_line_shows_each_of_its_alternatives():
    sentences = expanded("I {sent|saved|moved} {it|them}{| now}.")
    assert len(sentences) == 3
    assert {"sent", "saved", "moved", "it", "them", "now"} < set(" ".join(sentences).replace(".", "").split())


@pytest.mark.parametrize("text", ["I sent it.", "[sent]\nI sent it."])
def test_a_sentence_with_no_known_label_is_refused_by_its_line(tmp_path, text):
    (tmp_path / "replies.txt").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=r"replies.txt:\d: this line is not under a known"):
        list(lines_of(tmp_path / "replies.txt"))
