from otel_effects._common import bloom_filter
from otel_effects._common.bounded_map import BoundedMap


def test_the_entry_that_was_written_longest_ago_is_evicted_and_counted():
    gone = []
    recent = BoundedMap(2, on_evict=lambda *entry: gone.append(entry))
    for key, value in ("a", 1), ("b", 2), ("a", 3), ("c", 4):
        recent.put(key, value)
    assert (dict(recent), gone, recent.evicted) == ({"a": 3, "c": 4}, [("b", 2)], 1)


def test_weight_follows_replacing_and_taking_which_evict_nothing():
    texts = BoundedMap(10, weigh=len)
    for key, value in ("a", "xxxxxx"), ("a", "xxxxx"), ("b", "xxxx"):
        texts.put(key, value)
    assert (texts.take("b"), texts.take("b"), texts.weight, texts.evicted) == ("xxxx", None, 5, 0)
    texts.put("too heavy", "x" * 11)
    assert (len(texts), texts.weight, texts.evicted) == (0, 0, 2)


def test_the_filter_holds_a_whole_generation_and_forgets_the_one_before_the_last(monkeypatch):
    monkeypatch.setattr(bloom_filter, "KEYS_PER_GENERATION", 100)
    seen = bloom_filter.BloomFilter()
    for key in range(250):
        seen.add(("desk", key))
    assert [key for key in range(400) if ("desk", key) in seen] == list(range(100, 250))
